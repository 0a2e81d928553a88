#pragma once

#include <optional>
#include <string_view>

#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {

// This pass hands a product's ReLU and scales to the copies that take it out of the accumulator. It also puts
// the zeros that a split sum starts from into the tensor that the parts are added to.
inline constexpr std::string_view kPassThatWiresProducts = "PreGraphProcess";

// What the device does to a matrix product as it leaves the accumulator: the ReLU and the scale that the
// operation's attributes ask for, or a row of scales, and then the cast. It scales only on the way to i8, or
// from i32 to f16.
void finish_product(Context& op, const Value& sum, const std::optional<Value>& scales, const Value& out);

}  // namespace flowverify::pypto
