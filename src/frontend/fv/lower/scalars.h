#pragma once

#include <string>
#include <string_view>

#include "frontend/fv/lower/emitter.h"

namespace flowverify::fv {

// For messages: "a tensor f32[8, ?]", "the number 3".
std::string describe(const Emitter& emitter, const Value& value);
std::string describe(const Emitter& emitter, DType type, const Shape& shape);

// A Scalar, or one integer or bool element of a tensor.
bool is_scalar(const Emitter& emitter, const Value& value);
Scalar as_scalar(Emitter& emitter, const Value& value);
int64_t as_constant(Emitter& emitter, const Value& value, std::string_view what);
std::optional<double> constant_number(const Emitter& emitter, const Value& value);
Shape as_shape(Emitter& emitter, const Value& value);  // a list of integers, or one

// Sequential order ignores tokens, and its waits give integers. It still accepts one where a token is wanted,
// so that a kernel written for dataflow order can also be tried in sequential order.
bool may_stand_for_token(const Emitter& emitter, const Value& value);

// A slice's extent may be negative, and then it is empty.
Shape valid_sizes(Emitter& emitter, Shape extents);

// As 0 or 1.
ir::ExprId as_truth(Emitter& emitter, const Value& value);

// `expr`, checked to fit an integer type.
ir::ExprId narrow(Emitter& emitter, ir::ExprId expr, DType type);

// Of a value that is one or the other.
std::optional<DType> common_scalar_type(std::optional<DType> a, std::optional<DType> b);

// Arithmetic in the operands' common type, where anything narrower than 32 bits counts as i32, as in C.
Scalar combine(Emitter& emitter, ir::ExprKind kind, const Scalar& a, const Scalar& b);

// `end - begin` with common terms cancelled, so that the extent of `i * n : (i + 1) * n` is known.
ir::ExprId difference(Emitter& emitter, ir::ExprId end, ir::ExprId begin);

}  // namespace flowverify::fv
