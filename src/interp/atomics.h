#pragma once

// The statements on counters that their owners serve: atomics, and all but the plainest waits.

#include "interp/rank.h"

namespace flowverify::interp {

Request request_for(Rank& rank, const ir::Atomic& atomic, const CounterId& counter);
// The agent is blocked until `finish_errand` succeeds.
void start_errand(Rank& rank, const Work& work, Event::Kind kind, std::vector<Request> requests);
Progress finish_errand(Rank& rank);
Progress wait_by_errand(Rank& rank, Work& work, const ir::Wait& wait);
// Loads the counter of an atomic, with its order and scope, and drops the value. Returns false while it is
// blocked.
bool look_at_counter(Rank& rank, Moment moment, const ir::Atomic& atomic);
// After an idle iteration with these reads: blocks the agent until one of them can give another value.
void watch_counters(Rank& rank, Moment moment, std::span<const int32_t> reads);

}  // namespace flowverify::interp
