#pragma once

// Gives a finding only help that has been seen to work.
//
// A trial makes a remedy's edits, and then runs and analyses the program again, on all its schedules. The
// remedy works if every run ends, the finding is gone, and there is no error that the program did not have
// before.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "check/analysis.h"

namespace flowverify::check {

// Runs a program on the inputs of the run that had the findings, and gives each rank's condensed trace. It
// gives none if the run spoils outputs that were right.
using Rerun = std::function<std::vector<trace::Trace>(const ir::Program&, const trace::Steering&)>;

// The runs that the trials for one program may make, unless it is large.
inline constexpr int64_t kMostTrialRuns = 96;

// `causes` come from `merge_causes`. Each of `findings` that was made from one of them gets a note with the
// first of its remedies that works, if one is found within `most_runs` runs in all.
void add_help(const ir::Program& program, std::span<const Cause> causes, std::span<Finding* const> findings,
              const Rerun& rerun, int64_t most_runs = kMostTrialRuns);

}  // namespace flowverify::check
