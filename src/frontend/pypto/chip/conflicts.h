#pragma once

#include <cstddef>
#include <functional>

#include "frontend/pypto/chip/leaf.h"

namespace flowverify::pypto::chip {

// One instruction's read or write of one tile.
struct Use {
  size_t step = 0;
  const Tile* tile = nullptr;
  const Input* input = nullptr;  // null for a write

  bool writes() const { return input == nullptr; }
};

// Visits the pairs of uses, by different instructions, that share a byte and of which at least one writes.
// The first of a pair is the one listed earlier. Once another tensor has been written over all of a use's
// bytes, that write stands for it in later pairs, so the work is about linear in the length of the leaf.
void for_each_conflict(const Leaf& leaf,
                       const std::function<void(const Use& earlier, const Use& later)>& visit);

}  // namespace flowverify::pypto::chip
