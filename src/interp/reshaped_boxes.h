#pragma once

#include <functional>
#include <span>

#include "interp/trace_names.h"
#include "interp/written_elements.h"

namespace flowverify::interp {

// Accesses can be compared only if their boxes are in one shape. This visits boxes of the dense `shape` that
// hold just the given elements, each once. The elements are not empty, and are a box of some other dense
// shape. The usual tile of a reshaped tensor comes out as one box.
void for_each_box(const Elements& elements, const Dims& shape,
                  const std::function<void(std::span<const Interval>)>& visit);

}  // namespace flowverify::interp
