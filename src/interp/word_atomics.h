#pragma once

// The asking side of an Atomic on an ir::Word. The owner's side is in words.h.

#include "interp/rank.h"

namespace flowverify::interp {

// Sends the running agent on its errand.
void start_on_word(Rank& rank, Work& work, const ir::Atomic& atomic);
// Once that has been served, gives the event from which the agent goes on.
EventId finish_on_word(Rank& rank, const ir::Atomic& atomic, const Errand& errand);

}  // namespace flowverify::interp
