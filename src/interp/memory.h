#pragma once

// What loads, stores and copies through the address space have in common.

#include <span>
#include <vector>

#include "interp/addresses.h"

namespace flowverify::interp {

// A region that it reads is noted in `reads`, and a number lives in `cell`.
Value operand_value(Rank& rank, const ir::Operand& operand, int64_t& cell, std::vector<Place>& reads);

// How a report tells of never-written data that the running statement reads there.
Source source_at(const Rank& rank, const Located& located);

// The bytes of a piece of this rank's memory.
Value read_own(Rank& rank, const Located& located);

// An event of the kind given if some piece is another rank's, and otherwise a local one.
EventId add_memory_event(Rank& rank, std::span<const EventId> after, Event::Kind kind,
                         std::span<const Located> located);

// Writes bytes to a piece on any rank, and adds that to the event. `together` is how many of them land as
// one.
void write_piece(Rank& rank, EventId event, const Located& located, const Value& bytes, Update update,
                 Access::Mode mode, int64_t together);

}  // namespace flowverify::interp
