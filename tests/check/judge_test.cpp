// The analysis against the explorer, on generated programs. FLOWVERIFY_PROGRAMS says how many, and
// FLOWVERIFY_FIRST_SEED where their seeds begin. A run of one program prints it first, in case it crashes.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <map>

#include "comparison.h"
#include "generator.h"
#include "harness.h"
#include "hold_back.h"

namespace flowverify::check {
namespace {

constexpr size_t kMostStates = 30'000;
constexpr int kMostShownOfAKind = 3;

int from_environment(const char* name, int otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

struct Trial {
  std::string text;
  std::optional<judge::Explored> truth;  // none if the program is too large to explore
  std::vector<Finding> findings;
  std::string disagreement;  // empty if there is none
  bool is_proved_by_slices = false;
  bool is_reworded = false;  // when the analysis is spread
};

// The simulator judges what the explorer cannot, and is itself held to the explorer on the rest.
std::string disagreement_over(const Trial& trial, const judge::Faults& simulated) {
  if (!trial.truth)
    return has(trial.findings, FindingKind::kUnsupported) ? "" : disagreement(trial.findings, simulated);
  std::string wrong = disagreement(trial.findings, *trial.truth);
  if (wrong.empty() && must_be_exact(*trial.truth) && !has(trial.findings, FindingKind::kUnsupported) &&
      simulated != trial.truth->faults)
    wrong = "a simulator that differs from the explorer";
  return wrong;
}

Trial try_protocol(judge::Protocol protocol) {
  Trial trial{.text = judge::write_out(protocol), .truth = judge::explore(protocol, kMostStates)};
  try {
    const Traced run = run_text(trial.text, static_cast<int>(protocol.ranks.size()));
    trial.findings = findings_of(run.program, run.traces);
    trial.disagreement = disagreement_over(trial, judge::hold_back_each_event(run.program, run.traces));
    const Spread spread =
        analyse_in_shares(run.program, run.traces, 2 + static_cast<int>(trial.text.size() % 3));
    trial.is_proved_by_slices = spread.step == Spread::Step::kProof;
    const Analysis whole = analyse_whole(run.program, run.traces);
    trial.is_reworded = to_text(spread.analysis) != to_text(whole);
    if (!agree(spread.analysis, whole)) trial.disagreement = "findings that depend on the number of shares";
    if (!has_only_true_links(run.program, run.traces, 4)) trial.disagreement = "a false link";
  } catch (const std::exception& error) {
    trial.disagreement = error.what();
  }
  return trial;
}

void report_disagreement(uint32_t seed, const judge::Protocol& protocol, const std::string& kind) {
  const Trial smallest = try_protocol(judge::shrink(protocol, [&](judge::Protocol smaller) {
    return try_protocol(std::move(smaller)).disagreement == kind;
  }));
  ADD_FAILURE() << fmt::format(
      "Seed {} gives {}. Shrunk, on {} ranks:\n{}\nThe explorer finds {}\nThe product finds:\n{}", seed, kind,
      protocol.ranks.size(), smallest.text, smallest.truth ? to_text(*smallest.truth) : "too many states",
      to_text(smallest.findings));
}

struct Agreements {
  int programs = 0;
  int too_large = 0;
  int outside_model = 0;
  int sound = 0;
  int racy = 0;
  int exactly_racy = 0;  // of those, the ones whose whole set of pairs must be reported
  int hanging = 0;
  int clashing = 0;
  int steered = 0;
  int proved_by_slices = 0;
  int reworded = 0;

  int faulty() const { return programs - too_large - sound; }

  void count(const Trial& trial) {
    ++programs;
    too_large += !trial.truth;
    reworded += trial.is_reworded;
    proved_by_slices += trial.is_proved_by_slices;
    if (!trial.truth) return;
    const judge::Faults& faults = trial.truth->faults;
    outside_model += has(trial.findings, FindingKind::kUnsupported);
    sound += !faults.any();
    racy += !faults.races.empty();
    exactly_racy += !faults.races.empty() && must_be_exact(*trial.truth);
    hanging += faults.hangs;
    clashing += faults.clashes;
    steered += trial.truth->if_steered.has_value();
  }

  void print(std::string_view name) const {
    fmt::print("{:36}{:9}{:9}{:9}{:9}{:9}{:9}{:9}{:9}{:10}\n", name, programs, sound, racy, exactly_racy,
               hanging, clashing, steered, outside_model, too_large);
  }

  static void print_heading() {
    fmt::print("{:36}{:>9}{:>9}{:>9}{:>9}{:>9}{:>9}{:>9}{:>9}{:>10}\n", "", "programs", "sound", "racy",
               "exactly", "hanging", "clashing", "steered", "outside", "too large");
  }
};

TEST(Judge, AgreesWithTheExplorerOfAllSchedules) {
  const int programs = from_environment("FLOWVERIFY_PROGRAMS", 1500);
  const uint32_t first_seed = from_environment("FLOWVERIFY_FIRST_SEED", 0);
  Agreements all;
  std::array<Agreements, judge::kFeatureNames.size()> by_feature;
  std::map<std::string, int> disagreements;
  for (uint32_t seed = first_seed; seed < first_seed + programs; ++seed) {
    judge::Generated generated = judge::generate(seed);
    if (programs == 1) std::cerr << judge::write_out(generated.protocol);
    const Trial trial = try_protocol(generated.protocol);
    all.count(trial);
    for (const judge::Feature feature : generated.features)
      by_feature[static_cast<size_t>(feature)].count(trial);
    if (!trial.disagreement.empty() && ++disagreements[trial.disagreement] <= kMostShownOfAKind)
      report_disagreement(seed, generated.protocol, trial.disagreement);
  }
  for (const auto& [kind, count] : disagreements) ADD_FAILURE() << count << " programs give " << kind;

  Agreements::print_heading();
  all.print("all");
  for (size_t feature = 0; feature < by_feature.size(); ++feature) {
    by_feature[feature].print(judge::kFeatureNames[feature]);
    EXPECT_GE(by_feature[feature].sound, programs / 250) << judge::kFeatureNames[feature];
    EXPECT_GE(by_feature[feature].faulty(), programs / 250) << judge::kFeatureNames[feature];
  }
  fmt::print("{} are proved by slices\n", all.proved_by_slices);
  EXPECT_LE(all.reworded, (programs + 999) / 1000);
  EXPECT_GE(all.sound, programs / 4);
  EXPECT_GE(all.proved_by_slices, all.sound / 2);
  EXPECT_GE(all.exactly_racy, programs / 10);
  EXPECT_LE(all.outside_model + all.too_large, (programs + 19) / 20);
}

}  // namespace
}  // namespace flowverify::check
