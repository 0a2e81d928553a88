#pragma once

#include <span>

#include "check/explain/explanation.h"
#include "check/rules/deadlock.h"

namespace flowverify::check {

// `root` and `others` are positions in `stalls`. The root is a cycle, or one stall that is behind no other.
// The others are stuck for the same cause.
Explanation explain_deadlock(const Describer& describer, std::span<const Stall> stalls,
                             std::span<const int32_t> root, std::span<const int32_t> others);

// For an agent that waits at a Sync, when another agent has ended without coming to it.
Explanation explain_missed_sync(const Describer& describer, int32_t rank, const trace::Stop& stop);

// A run that is stuck must never pass, even with nothing to blame.
Finding explain_stuck_run(const Describer& describer);

}  // namespace flowverify::check
