#pragma once

// The values that branches merge and loops carry. Such a variable is a Value whose scalars and tensors are
// the IR's own variables, so it is read like any other.

#include <span>

#include "frontend/triton/lower/context.h"

namespace flowverify::triton {

// A variable that can hold either value, and knows all that is true of both.
Value merging_variable(Emitter& emit, const Value& a, const Value& b);

// A variable that starts as `first`, and can hold any other value of its type.
Value carried_variable(Context& context, const Value& first);

// Gives each variable its value. All the values are read before any variable changes, and no tensor is copied
// unless it must be broadcast.
void assign_variables(Emitter& emit, std::span<const Value> variables, std::span<const Value> values);

}  // namespace flowverify::triton
