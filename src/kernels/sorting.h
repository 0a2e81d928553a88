#pragma once

// Positions of elements by their order along an axis. Of equal elements the earlier comes first, and -0
// equals +0. The positions are cast to the output's type.

#include <cstdint>

#include "tensor/view.h"

namespace flowverify::kernels {

enum class Direction : uint8_t { kAscending, kDescending };

// NaN is the largest value. Each run of `run` elements is sorted apart from the others; 0 sorts a whole lane.
// `out` is shaped like `in`, but may be shorter along the axis, and then takes only the first positions.
void argsort(const View& in, int axis, Direction direction, int64_t run, const View& out);

// The position that a sort would put first, but a NaN wins either way, and an empty lane gives 0. `out` has
// size 1 along the axis.
void arg_first(const View& in, int axis, Direction direction, const View& out);

}  // namespace flowverify::kernels
