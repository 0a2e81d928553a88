#pragma once

#include <optional>

#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {

// What the device does to a matrix product as it leaves the accumulator: the ReLU and the scale that the
// operation's attributes ask for, or a row of scales, and then the cast. It scales only if the types differ.
void finish_product(Context& op, const Value& sum, const std::optional<Value>& scales, const Value& out);

}  // namespace flowverify::pypto
