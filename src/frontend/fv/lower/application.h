#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "frontend/fv/lower/tensors.h"

namespace flowverify::fv {

// One use of a row of the operation table.
struct Application {
  ir::OperationId operation = 0;
  std::vector<Value> inputs;
  ir::Attributes attributes;
  std::optional<DType> type;  // of the first output
  std::optional<Shape> shape;
};

// With all attributes at their presets.
Application application_of(std::string_view operation, std::vector<Value> inputs);

// Converts the inputs to their common type, and computes. Constants give a constant, and several outputs a
// List.
Value apply(Emitter& emitter, Application application, const Destination* destination = nullptr);

// A tensor as it is, or a number as a `type`.
ir::Operand as_operand(Emitter& emitter, const Value& value, DType type);

}  // namespace flowverify::fv
