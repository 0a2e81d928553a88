#pragma once

// What the statements of an agent with many threads follow. See ir::ThreadBarrier.

#include <span>
#include <vector>

#include "interp/addresses.h"

namespace flowverify::interp {

// Gives the events that the running agent's statement follows.
std::vector<EventId> start_on_threads(Rank& rank, const ir::Action& action);
// Makes the threads that ran it follow its event.
void finish_on_threads(Rank& rank, Work& work, const ir::Action& action, EventId event);

// See PartedThreads::add_earlier_accesses. Neither does anything while the threads have not parted.
void follow_own_accesses(Rank& rank, std::span<const Located> located, bool writes,
                         std::vector<EventId>& after);
void note_own_accesses(Rank& rank, std::span<const Located> located, bool writes, EventId event);

}  // namespace flowverify::interp
