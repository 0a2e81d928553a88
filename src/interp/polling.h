#pragma once

// Polls, and the notes that the writes of a polled window leave for them.

#include "interp/rank.h"

namespace flowverify::interp {

// Whether all that it polls meets its test, and may be seen in this round.
bool can_finish_poll(Rank& rank, Work::Polling& polling);

// Puts the poll into the trace, whether it has finished or is stuck.
EventId record_poll(Rank& rank, const Work& work);

// These add to the history of a polled window: one write, or those of this rank's events of one kind, from
// `first` below `end`. The data must be in place.
void note_landing(Storage& window, trace::Store store, trace::Box box, bool is_in_parts = false);
void note_own_writes(Rank& rank, EventId first, EventId end, Event::Kind kind);
// A poll of this rank can see such a write in the next round, so there must be one.
void note_written_by_owner(Rank& rank, Storage& window);

}  // namespace flowverify::interp
