#pragma once

#include <functional>
#include <span>

#include "interp/trace_names.h"
#include "interp/written_elements.h"

namespace flowverify::interp {

// Two accesses can be compared only if their boxes index the same shape. This takes elements that form a box
// of a reshaped view, and visits boxes of the storage's own dense `shape` that together hold each of them
// once. The elements must not be empty. The usual tile of a reshaped tensor comes out as one box.
void for_each_box(const Elements& elements, const Dims& shape,
                  const std::function<void(std::span<const Interval>)>& visit);

}  // namespace flowverify::interp
