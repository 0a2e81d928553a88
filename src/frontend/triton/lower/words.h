#pragma once

// Statements on words, for kernels and for the host alike.

#include <functional>

#include "frontend/triton/lower/emitter.h"

namespace flowverify::triton {

// Adds the atomic, and gives what it read. Its `result` is filled in here.
ir::ExprId read_word(Emitter& emit, ir::Atomic atomic);

// Repeats the atomic until `test` of what it read is true, and gives the last value.
ir::ExprId spin(Emitter& emit, const ir::Atomic& atomic, const std::function<ir::ExprId(ir::ExprId)>& test);

ir::ExprId compared(Emitter& emit, ir::ExprId left, ir::Comparison comparison, ir::ExprId right);

// Runs what `body` adds for each of `count` lanes from `first` on, side by side, as the threads of a program
// do.
void for_each_lane(Emitter& emit, int64_t count, const std::function<void(ir::ExprId lane)>& body,
                   int64_t first = 0);
// The thread that runs each lane there.
ir::Threads thread_of_lanes(int64_t count, int64_t first = 0);

}  // namespace flowverify::triton
