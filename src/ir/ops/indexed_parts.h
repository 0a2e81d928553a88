#pragma once

// Which elements of a tensor some indices name. The race check pays for each part, so neighbours are merged.
// An index that lies outside its axis names nothing.

#include <span>
#include <vector>

#include "ir/operation.h"

namespace flowverify::ir {

// Whole slices. `indices` are broadcast together, and there is one for each axis from `first_axis` on, as far
// as they go.
std::vector<Part> slices_named(const Dims& shape, int first_axis, std::span<const View> indices);

// Single elements, each by its position in row-major order.
std::vector<Part> positions_named(const Dims& shape, const View& indices);

// For each index, that element of its own lane along `axis`. On the other axes, a size of 1 on either side is
// broadcast.
std::vector<Part> lane_elements_named(const Dims& shape, int axis, const View& indices);

}  // namespace flowverify::ir
