#include <fmt/core.h>

#include <set>
#include <utility>

#include "frontend/pypto/chip/conflicts.h"
#include "frontend/pypto/chip/rules.h"

namespace flowverify::pypto::chip {
namespace {

// Whether a conflict is harmless even if no flag orders it.
bool needs_no_flag(const Leaf& leaf, const Use& earlier, const Use& later) {
  const Step& first = leaf.steps[earlier.step];
  const Step& second = leaf.steps[later.step];
  // Where a copy puts its part of a tensor depends on the call. The run of the program has those offsets, and
  // reports two unordered uses of one element.
  const bool is_passed = later.tile->space.kind == Space::Kind::kShared;
  if (earlier.writes() && later.writes()) {
    const bool on_one_pipe = first.start == second.start || first.end == second.start;
    return on_one_pipe || is_passed || earlier.tile->shares_raw_with(*later.tile);
  }
  // No flag can join the two vector cores, so each works on parts of its own.
  const Core a = first.end.core;
  const Core b = second.start.core;
  return is_passed && a != b && a != Core::kCube && b != Core::kCube;
}

std::string what_is_missing(const Step& first, const Step& second) {
  const std::string between =
      fmt::format("after {} and before {}", name_of(*first.operation), name_of(*second.operation));
  if (first.end == second.start)
    return fmt::format("missing: a barrier on {} {}", name_of(first.end.kind), between);
  if (first.end.core == second.start.core) {
    return fmt::format("missing: a flag from {} to {}, set and waited for {}", name_of(first.end.kind),
                       name_of(second.start.kind), between);
  }
  return fmt::format("missing: a cross-core flag from {} to {}, set and waited for {}", name_of(first.end),
                     name_of(second.start), between);
}

class HazardFinder {
 public:
  HazardFinder(const Leaf& leaf, const StepOrder& order, Faults& faults)
      : leaf_(leaf), order_(order), faults_(faults) {}

  void check_dependencies(size_t index) {
    const Step& step = leaf_.steps[index];
    for (const Input& input : step.inputs) {
      for (const Maker& maker : input.makers) {
        if (input.is_token || !maker.written) {
          check_token(maker.step, index);
        } else {
          check_conflict({maker.step, &*maker.written}, {index, &input.tile, &input});
        }
      }
    }
    for (const size_t maker : step.token_makers) {
      // Such a token orders two writes, which land in order if one pipe does both.
      if (leaf_.steps[maker].end != step.start) check_token(maker, index);
    }
  }

  void check_conflict(const Use& earlier, const Use& later) {
    if (!is_new_hazard(earlier.step, later.step)) return;
    report(earlier.step, later.step,
           fmt::format("{} may {} {} while {} is still {} there", name_of(leaf_.steps[later.step]),
                       later.writes() ? "write" : "read", describe_bytes(*later.tile, *earlier.tile),
                       name_of(leaf_.steps[earlier.step]), earlier.writes() ? "writing" : "reading"));
  }

 private:
  void check_token(size_t maker, size_t taker) {
    if (!is_new_hazard(maker, taker)) return;
    report(maker, taker,
           fmt::format("{} may start before {} has ended, although it takes that one's token",
                       name_of(leaf_.steps[taker]), name_of(leaf_.steps[maker])));
  }

  // An instruction is reported once for each pipe that it fails to wait for. A reader that is issued before
  // its maker has a finding of its own.
  bool is_new_hazard(size_t first, size_t second) {
    if (first >= second && leaf_.steps[first].function == leaf_.steps[second].function) return false;
    return !order_.precedes(first, second) && reported_.insert({second, leaf_.steps[first].end}).second;
  }

  void report(size_t first, size_t second, std::string message) {
    faults_.add({FindingKind::kRace,
                 "hazard",
                 std::move(message),
                 {party_of(leaf_, second), party_of(leaf_, first)},
                 {what_is_missing(leaf_.steps[first], leaf_.steps[second])}});
  }

  const Leaf& leaf_;
  const StepOrder& order_;
  Faults& faults_;
  std::set<std::pair<size_t, Pipe>> reported_;
};

}  // namespace

void check_hazards(const Leaf& leaf, const StepOrder& order, Faults& faults) {
  HazardFinder finder(leaf, order, faults);
  for (size_t index = 0; index < leaf.steps.size(); ++index) finder.check_dependencies(index);
  for_each_conflict(leaf, [&](const Use& earlier, const Use& later) {
    if (!needs_no_flag(leaf, earlier, later)) finder.check_conflict(earlier, later);
  });
}

}  // namespace flowverify::pypto::chip
