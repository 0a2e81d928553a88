// The product's verdicts against the explorer's, on generated programs. FLOWVERIFY_PROGRAMS says how many,
// and FLOWVERIFY_FIRST_SEED where their seeds begin. A run of one program prints it, and the explorer's
// faults, before the product is started.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>

#include "../harness.h"
#include "explorer.h"
#include "frontend/fv/compile.h"
#include "generator.h"
#include "in_memory.h"
#include "mutations.h"

namespace flowverify::word_judge {
namespace {

constexpr int kDefaultPrograms = 2000;
constexpr int kMostShownOfAKind = 3;

int setting(const char* name, int otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

struct Trial {
  std::string text;
  Explored truth;
  check::Searched searched;
  std::string exception;  // what the product threw, if anything

  bool fails() const { return check::has_error(searched.findings); }
  bool is_unchecked() const {
    return !fails() && (!searched.complete || check::has(searched.findings, FindingKind::kUnsupported));
  }
  bool passes() const { return !fails() && !is_unchecked(); }

  bool found(std::string_view kind) const {
    return std::ranges::any_of(truth.faults, [&](const auto& fault) { return name_of(fault.first) == kind; });
  }

  // The product must have failed.
  std::string_view first_error() const {
    const auto is_error = [](const Finding& finding) {
      return severity_of(finding.kind) == Severity::kError;
    };
    return flowverify::name_of(std::ranges::find_if(searched.findings, is_error)->kind);
  }

  // Empty if there is none.
  std::string disagreement() const {
    if (!exception.empty()) return "an exception";
    if (searched.depends_on_shares) return "an analysis that depends on the number of shares";
    if (fails() && truth.is_sound()) return fmt::format("a false {}", first_error());
    if (passes() && !truth.faults.empty())
      return fmt::format("a missed {}", name_of(truth.faults.begin()->first));
    return "";
  }
};

std::string to_text(const Explored& truth) {
  std::string text;
  for (const auto& [kind, description] : truth.faults) text += description;
  if (truth.faults.empty()) text = truth.complete ? "no fault\n" : "too many states\n";
  return text;
}

Trial try_program(Program program, bool announce = false) {
  Trial trial{.text = write_out(program), .truth = explore(program)};
  if (announce) std::cerr << program.ranks.size() << " ranks:\n" << trial.text << to_text(trial.truth);
  try {
    trial.searched =
        check::search_text(trial.text, static_cast<int>(program.ranks.size()), limits::kDefaultSchedules,
                           2 + static_cast<int>(trial.text.size() % 3));
  } catch (const std::exception& error) {
    trial.exception = error.what();
  }
  return trial;
}

void report_disagreement(uint32_t seed, const Program& program, const std::string& kind) {
  const Trial smallest = try_program(shrink(
      program, [&](Program smaller) { return try_program(std::move(smaller)).disagreement() == kind; }));
  ADD_FAILURE() << fmt::format(
      "Seed {} gives {}. Shrunk, on {} ranks:\n{}\nThe explorer finds {}\nIn {} schedules, the product "
      "finds:\n{}{}",
      seed, kind, program.ranks.size(), smallest.text, to_text(smallest.truth), smallest.searched.explored,
      check::to_text(smallest.searched.findings), smallest.exception);
}

// A faulty program can have faults of several kinds. The last five columns are the product's: how many sound
// programs it passed with one schedule and with several, how many faulty ones it failed, in all and with
// a first error of a kind that the explorer found, and how many programs it left unchecked.
class Tally {
 public:
  static void print_heading() { fmt::print("{:28}{:>10}\n", "", fmt::join(kColumns, "")); }

  void count(const Trial& trial) {
    const bool is_proved = trial.truth.is_sound() && trial.passes();
    const bool is_caught = !trial.truth.faults.empty() && trial.fails();
    ++counts_["programs"];
    counts_["sound"] += trial.truth.is_sound();
    counts_["race"] += trial.truth.faults.contains(FaultKind::kRace);
    counts_["ambiguous"] += trial.truth.faults.contains(FaultKind::kAmbiguousWait);
    counts_["deadlock"] += trial.truth.faults.contains(FaultKind::kDeadlock);
    counts_["assertion"] += trial.truth.faults.contains(FaultKind::kAssertion);
    counts_["too large"] += trial.truth.is_too_large();
    counts_["one run"] += is_proved && trial.searched.explored == 1;
    counts_["several"] += is_proved && trial.searched.explored > 1;
    counts_["failed"] += is_caught;
    counts_["same kind"] += is_caught && trial.found(trial.first_error());
    counts_["unchecked"] += trial.is_unchecked();
    counts_["by slices"] += std::ranges::count(trial.searched.steps, check::Spread::Step::kProof);
    counts_["by shares"] += std::ranges::count(trial.searched.steps, check::Spread::Step::kSkeleton);
    counts_["as a whole"] += std::ranges::count(trial.searched.steps, check::Spread::Step::kWhole);
  }

  int operator[](std::string_view column) const { return counts_.at(column); }

  void print(std::string_view name) const {
    fmt::print("{:28}", name);
    for (const std::string_view column : kColumns) fmt::print("{:10}", counts_.at(column));
    fmt::print("\n");
  }

 private:
  static constexpr std::array<std::string_view, 12> kColumns{
      "programs",  "sound",   "race",    "ambiguous", "deadlock",  "assertion",
      "too large", "one run", "several", "failed",    "same kind", "unchecked"};

  std::map<std::string_view, int> counts_;
};

TEST(WordJudge, AgreesWithTheExplorerOfAllSchedules) {
  const int programs = setting("FLOWVERIFY_PROGRAMS", kDefaultPrograms);
  const uint32_t first_seed = setting("FLOWVERIFY_FIRST_SEED", 0);
  Tally all;
  std::map<std::string_view, Tally> by_idiom;
  std::map<std::string, int> disagreements;
  std::map<std::string, int> unchecked;  // by the end of the reason, which names no line
  for (uint32_t seed = first_seed; seed < first_seed + programs; ++seed) {
    const Generated generated = generate(seed);
    const Trial trial = try_program(generated.program, programs == 1);
    all.count(trial);
    if (trial.is_unchecked())
      ++unchecked[trial.searched.why_incomplete.substr(trial.searched.why_incomplete.rfind(',') + 1)];
    for (const std::string_view idiom : generated.idioms) by_idiom[idiom].count(trial);
    const std::string kind = trial.disagreement();
    if (!kind.empty() && ++disagreements[kind] <= kMostShownOfAKind)
      report_disagreement(seed, generated.program, kind);
  }
  for (const auto& [kind, count] : disagreements) ADD_FAILURE() << count << " programs give " << kind;

  Tally::print_heading();
  all.print("all");
  for (const auto& [idiom, tally] : by_idiom) tally.print(idiom);
  for (const auto& [why, count] : unchecked) fmt::print("unchecked {}: {}\n", count, why);
  EXPECT_LE(all["unchecked"], (programs + 19) / 20);
  EXPECT_LE(all["too large"], (programs + 99) / 100);
  fmt::print(
      "of the runs that were spread, {} were proved by slices, {} judged by shares and {} as a whole\n",
      all["by slices"], all["by shares"], all["as a whole"]);
  EXPECT_GE(all["by slices"], all["one run"] / 3);
  EXPECT_GE(all["by shares"], all["failed"] / 2);
}

TEST(WordJudge, EitherAgentCanTakeALockFirstWhateverItsFreeValueIs) {
  // The first agent does not acquire, which is a race only if it comes second.
  const fv::Compiled compiled = fv::compile(R"(kernel k() {
    counter lock[1]; window w: i32[1] = 0
    parallel a in 0..2 {
      if a == 0 { while exchange(lock[0] @ 0, 1, relaxed) != 0 { } }
      if a == 1 { while compare_exchange(lock[0] @ 0, 0, 1, acquire) != 0 { } }
      w[0:1] = w[0:1] + 1
      store(lock[0] @ 0, 0)
    }
  })",
                                            "test.fv", {.ranks = 1});
  for (const uint8_t first_byte : {0, 1}) {
    const ir::Program moved = with_words_for_counters(compiled.kernel, first_byte).value();
    EXPECT_TRUE(check::has(check::search_program(moved, 1, limits::kDefaultSchedules, 2).findings,
                           FindingKind::kRace))
        << "the word starts with bytes of " << int{first_byte};
  }
}

// Every other program's words start at a value other than 0.
TEST(WordJudge, AgreesWhenTheCountersAreWordsInMemory) {
  const int programs = setting("FLOWVERIFY_PROGRAMS", kDefaultPrograms);
  const uint32_t first_seed = setting("FLOWVERIFY_FIRST_SEED", 0);
  Tally all;
  for (uint32_t seed = first_seed; seed < first_seed + programs; ++seed) {
    Program program = generate(seed).program;
    Trial trial{.text = write_out(program)};
    const fv::Compiled compiled =
        fv::compile(trial.text, "test.fv", {.ranks = static_cast<int>(program.ranks.size())});
    const std::optional<ir::Program> moved = with_words_for_counters(compiled.kernel, seed % 2);
    if (!moved) continue;
    trial.truth = explore(program);
    if (trial.truth.faults.contains(FaultKind::kAmbiguousWait)) continue;
    trial.searched = check::search_program(*moved, compiled.launches, limits::kDefaultSchedules, 2);
    all.count(trial);
    EXPECT_EQ(trial.disagreement(), "")
        << "seed " << seed << "\n"
        << trial.text << to_text(trial.truth) << check::to_text(trial.searched.findings);
  }
  Tally::print_heading();
  all.print("all");
  EXPECT_GE(all["programs"], programs / 4);
  EXPECT_LE(all["unchecked"], (all["programs"] + 19) / 20);
}

}  // namespace
}  // namespace flowverify::word_judge
