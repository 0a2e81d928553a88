#include "compare/masks.h"

#include <algorithm>
#include <cmath>

#include "compare/widening.h"

namespace flowverify::compare {
namespace {

constexpr double kNoMask = Masks{}.least;

double largest_below(std::span<const double> sizes, double bound) {
  double largest = 0;
  for (const double size : sizes) largest = size < bound ? std::max(largest, size) : largest;
  return largest;
}

// A constant repeats exactly, and stands well above the values that do not.
Masks repeated_constants(std::span<const double> sizes, double least_known) {
  constexpr int kMostConstants = 4;
  constexpr double kGap = 8;
  Masks masks{least_known};
  double size = largest_below(sizes, least_known);
  for (int i = 0; i < kMostConstants && size > 0 && std::ranges::count(sizes, size) > 1; ++i) {
    const double next = largest_below(sizes, size);
    if (next > 0 && size >= kGap * next) masks.least = size;
    size = next;
  }
  masks.rest_is_constant = size == 0;
  return masks;
}

// A mask that is added to scores does not repeat exactly. But its values are large, close together, and far
// above all the others. Values that were computed would spread into that gap.
double least_added_mask(const View& golden, double largest) {
  constexpr double kLarge = 1000;
  constexpr int64_t kFewest = 4;
  if (largest < kLarge) return kNoMask;
  const double least = largest / 4;
  const double gap_begin = largest / 64;
  int64_t above = 0, below = 0;
  Chunk chunk;
  for (int64_t first = 0; first < golden.count(); first += kChunk) {
    for (const double value : widen(golden, first, chunk)) {
      const double size = std::abs(value);
      if (size == 0 || !std::isfinite(size)) continue;
      if (size > gap_begin && size < least) return kNoMask;
      ++(size >= least ? above : below);
    }
  }
  return above >= kFewest && below > 0 ? least : kNoMask;
}

}  // namespace

Masks find_masks(const View& golden, double largest, std::span<const double> sampled) {
  return repeated_constants(sampled, least_added_mask(golden, largest));
}

}  // namespace flowverify::compare
