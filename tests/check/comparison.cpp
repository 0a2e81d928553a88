#include "comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness.h"

namespace flowverify::check {
namespace {

bool is_about_order(const Finding& finding) {
  constexpr std::array kKinds{FindingKind::kRace, FindingKind::kDeadlock, FindingKind::kAmbiguousWait,
                              FindingKind::kLeftoverSignal, FindingKind::kUnsupported};
  return std::ranges::count(kKinds, finding.kind) > 0;
}

bool is_no_race_or_may_follow(const Finding& finding) {
  return finding.kind != FindingKind::kRace ||
         std::ranges::any_of(finding.notes, [](const std::string& note) {
           return note.ends_with("may merely follow from the ambiguous wait");
         });
}

// Whatever else is wrong with a program, each error must be one that it can have.
std::string false_alarm(std::span<const Finding> findings, const judge::Explored& truth) {
  const judge::Faults& possible = truth.if_steered ? *truth.if_steered : truth.faults;
  const judge::LinePairs reported = racing_lines(findings);
  if (!std::ranges::all_of(findings, is_about_order)) return "a finding that has nothing to do with order";
  if (has_error(findings) && !truth.faults.any()) return "an error in a sound program";
  // A counter with a clash has no one order of epochs, so the order that is worked out from it can be too
  // weak. The product promises only that such a race says so.
  const bool excused = possible.clashes && std::ranges::all_of(findings, is_no_race_or_may_follow);
  if (!std::ranges::includes(possible.races, reported) && !excused) return "a race that no schedule has";
  if (std::ranges::count(findings, FindingKind::kRace, &Finding::kind) != std::ssize(reported))
    return "two findings for one pair of lines";
  // The product's own run is a schedule, so it cannot hang unless one does.
  if (has(findings, FindingKind::kDeadlock) && !truth.faults.hangs) return "a deadlock that no schedule has";
  if (has(findings, FindingKind::kAmbiguousWait) && !possible.clashes && !possible.hangs)
    return "an ambiguous wait that no schedule has";
  return {};
}

std::string miss(std::span<const Finding> findings, const judge::Explored& truth) {
  const judge::Faults& faults = truth.faults;
  const bool ambiguous = has(findings, FindingKind::kAmbiguousWait);
  const bool racy = has(findings, FindingKind::kRace);
  // The product sees the code that one schedule runs, which has at least the first fault that steers it.
  if (truth.if_steered)
    return racy || (ambiguous && faults.clashes) ? "" : "a missed race that steers control";
  if (faults.clashes) return ambiguous ? "" : "a missed clash";
  // With no clash all schedules end alike, so a wait is only ambiguous if all of them pass its value by.
  if (faults.hangs && !ambiguous && !has(findings, FindingKind::kDeadlock)) return "a missed hang";
  if (!faults.races.empty() && !racy) return "no race in a racy program";
  if (!must_be_exact(truth)) return {};
  if (racing_lines(findings) != faults.races) return "a missed pair of racing lines";
  if (!truth.leftovers.contains(has(findings, FindingKind::kLeftoverSignal)))
    return "a wrong word on leftover signals";
  return {};
}

}  // namespace

judge::LinePairs racing_lines(std::span<const Finding> findings) {
  judge::LinePairs pairs;
  for (const Finding& finding : findings) {
    if (finding.kind != FindingKind::kRace) continue;
    const int other = finding.sites.size() == 1 ? judge::kEndOfLaunch : finding.sites.at(1).line;
    pairs.insert(std::minmax(finding.sites.at(0).line, other));
  }
  return pairs;
}

bool must_be_exact(const judge::Explored& truth) {
  return !truth.faults.hangs && !truth.faults.clashes && !truth.if_steered;
}

std::string disagreement(std::span<const Finding> findings, const judge::Explored& truth) {
  std::string wrong = false_alarm(findings, truth);
  // A program outside the model never passes, so the product need not find what is wrong with it.
  if (wrong.empty() && !has(findings, FindingKind::kUnsupported)) wrong = miss(findings, truth);
  return wrong;
}

std::string disagreement(std::span<const Finding> findings, const judge::Faults& simulated) {
  if (has_error(findings) != simulated.any()) return "another verdict than the simulator's";
  if (!simulated.clashes && !simulated.hangs && racing_lines(findings) != simulated.races)
    return "other racing lines than the simulator's";
  return {};
}

std::string to_text(const judge::Faults& faults) {
  return fmt::format("races {}{}{}", faults.races, faults.clashes ? ", a clash" : "",
                     faults.hangs ? ", a hang" : "");
}

std::string to_text(const judge::Explored& truth) {
  return to_text(truth.faults) +
         (truth.if_steered ? "; if a race steers it, " + to_text(*truth.if_steered) : "");
}

}  // namespace flowverify::check
