#pragma once

// A slow second opinion for programs too large to explore. It holds back each event of a run in turn while a
// device runs all the rest, and compares every pair of events. It shares nothing with the analysis.

#include <span>

#include "explorer.h"
#include "ir/program.h"
#include "trace/trace.h"

namespace flowverify::judge {

// What goes wrong in those schedules. The races are all that there are, unless there is a clash or a hang.
Faults hold_back_each_event(const ir::Program& program, std::span<const trace::Trace> traces);

}  // namespace flowverify::judge
