#pragma once

// Operators, which work on scalars where they can and on tensors otherwise.

#include <string_view>

#include "frontend/fv/lower/tensors.h"

namespace flowverify::fv {

// `symbol` may also be "min" or "max".
Value binary_operator(Emitter& emitter, std::string_view symbol, const Value& a, const Value& b,
                      const Destination* destination = nullptr);

Value unary_operator(Emitter& emitter, std::string_view symbol, const Value& a,
                     const Destination* destination = nullptr);

// The operator of a kind of scalar expression, or "" if it has none.
std::string_view symbol_of(ir::ExprKind kind);

}  // namespace flowverify::fv
