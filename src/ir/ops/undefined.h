#pragma once

// The operands for which a device promises no result. Each function is an Operation::find_undefined.

#include <optional>
#include <span>

#include "ir/operation.h"

namespace flowverify::ir {

// A divisor of zero, where the two inputs and the output are all integers.
std::optional<Undefined> find_zero_divisor(const Operands& values, std::span<const View> marks);

// An element to which `put_along_axis` or `index_put` writes two different values. The caller has made sure
// that the writes replace the element, since the order of those that combine does not matter.
std::optional<Undefined> find_conflict_along_axis(const Operands& values, std::span<const View> marks);
std::optional<Undefined> find_conflict_of_slices(const Operands& values, std::span<const View> marks);

}  // namespace flowverify::ir
