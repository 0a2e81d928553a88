#pragma once

// Gives a finding only help that has been seen to work.
//
// A trial makes a remedy's edits, and then runs and analyses the program again, on all its schedules. The
// remedy works if every run ends, the finding is gone, and there is no error that the program did not have
// before.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "check/analysis.h"

namespace flowverify::check {

struct TrialResult {
  trace::Ending ending = trace::Ending::kFinished;
  // With its causes merged. There is none unless the run finished, and spoiled no outputs that were right.
  std::optional<Analysis> analysis;
};

// Runs a program on the inputs of the run that had the findings, and analyses it with some counters taken to
// be contended.
using Rerun =
    std::function<TrialResult(const ir::Program&, const trace::Steering&, std::span<const trace::CounterId>)>;

// The runs that the trials for one program may make, unless it is large.
inline constexpr int64_t kMostTrialRuns = 96;

// `causes` come from `merge_causes`. Each of `findings` that was made from one of them gets a note with the
// first of its remedies that works, if one is found within `most_runs` runs in all.
void add_help(const ir::Program& program, std::span<const Cause> causes, std::span<Finding* const> findings,
              const Rerun& rerun, int64_t most_runs = kMostTrialRuns);

}  // namespace flowverify::check
