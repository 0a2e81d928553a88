#pragma once

#include <array>
#include <span>

#include "interp/storage.h"

namespace flowverify::interp {

// A Region with its expressions evaluated. One that is out of bounds is clipped: what is cut off reads as
// zero and is not written.
struct Place {
  ir::BufferId buffer = ir::kNone;  // as the statement names it
  Storage* storage = nullptr;
  Dims shape;             // as asked for
  bool reshaped = false;  // so `intervals` are not in the shape of the storage
  bool clipped = false;
  bool empty = false;  // no element is both asked for and inside
  Dims skipped;        // where in `shape` the inside part begins
  Elements inside;
  // The part that lies inside the storage, as one interval for each of its `dimensions`.
  std::array<Interval, limits::kDimensions> intervals;
  int dimensions = 0;
  // For each dimension of `shape`, the dimension of the storage that it runs along.
  std::array<uint8_t, limits::kDimensions> dimension_of{};

  std::span<const Interval> box() const { return std::span(intervals).first(dimensions); }
};

// What a Region asks of one dimension.
struct Cut {
  Interval interval;
  // False for a single index, which drops the dimension from the result.
  bool kept = true;
};

// The part of the dense shape `frame` that the cuts, one for each dimension, ask for.
Place cut_out(const Dims& frame, std::span<const Cut> cuts);

}  // namespace flowverify::interp
