#pragma once

// Finds the memory behind addresses, and reports those that have none.

#include <optional>
#include <span>
#include <vector>

#include "interp/lanes.h"
#include "interp/rank.h"

namespace flowverify::interp {

// A piece of one rank's copy of a window of bytes.
struct Located {
  Piece piece;
  Storage* window = nullptr;  // this rank's copy, which has the layout of the owner's
  int32_t owner = 0;
  Elements bytes;
};

// The regions that it reads are noted in `reads`.
Lanes lanes_of(Rank& rank, const ir::Pointers& pointers, int64_t size, std::vector<Place>& reads);

// Lanes that lie in no allocation, or are not aligned to their size, are a fault, and are removed from
// `stretches`. Multicast pointers give a piece for each member.
std::vector<Located> locate(Rank& rank, std::vector<Stretch>& stretches, int64_t size,
                            const ir::Pointers& pointers);

// The same for one word. The run halts if there is none, since a spin on it could never end.
Located locate_word(Rank& rank, int64_t address, int64_t size);

// Visits boxes of the window's shape that together are the piece's bytes.
void for_each_box(const Located& located, const std::function<void(std::span<const Interval>)>& visit);
void trace_access(Rank& rank, EventId event, const Located& located, Access::Mode mode);

std::string describe(const Rank& rank, const Located& located);  // "inbox[1, 0:8] on rank 2"

}  // namespace flowverify::interp
