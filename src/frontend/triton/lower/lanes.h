#pragma once

// Values, lane by lane. These functions go by a value's extents and never by the shape of its type, so they
// serve scalars, tensors, values that differ by thread and the regions of reductions alike. `Context::define`
// gives a result its declared type.

#include <optional>
#include <string_view>
#include <vector>

#include "frontend/triton/lower/emitter.h"

namespace flowverify::triton {

inline mlir::Type number_type(DType element) {
  return {.kind = mlir::Type::Kind::kNumber, .element = element};
}
inline bool holds_pointers(const Value& value) { return value.type.kind == mlir::Type::Kind::kPointer; }
// The type of the elements of its tensor.
inline DType lane_type(const Value& value) {
  return holds_pointers(value) ? DType::kI64 : value.type.element;
}
// Whether its `scalar` is all that there is to it.
inline bool is_scalar_expr(const Value& value) { return value.scalar != ir::kNone && !value.tensor; }

Value integer_constant(Emitter& emit, DType type, int64_t number);
Value float_constant(DType type, double number);
// A value that may not be used: its floats and its tensors are never-written data, and its scalars are 0.
Value poison_value(Emitter& emit, const mlir::Type& type, std::string_view name);

std::optional<int64_t> constant_of(Emitter& emit, const Value& value);

// These are for integers and bools.
Bounds bounds_of_type(DType type);
Bounds bounds_of(Emitter& emit, const Value& value);
// Notes the bounds, which must hold. If they leave one number, the result is that constant.
Value with_bounds(Emitter& emit, Value value, Bounds bounds);
// What an integer would have been if nothing had wrapped round. That may be itself, with its narrow type.
inline const Value& ideal_of(const Value& value) { return value.unwrapped ? *value.unwrapped : value; }

// Throws InputError if the two cannot be broadcast together.
Dims joint_extents(const Dims& a, const Dims& b);

// Runs an elementwise operation of the IR's table, on no more lanes than the operands' extents need.
Value map_lanes(Emitter& emit, std::string_view operation, const std::vector<Value>& operands, DType type,
                const ir::Attributes& attributes = {});

// The same bits as another type of the same size.
Value reinterpreted(Emitter& emit, const Value& value, DType type);
// The integer type of the same size, with or without a sign.
DType integer_type_like(DType type, bool has_sign);
// MLIR's integers have no sign, and are held as signed. The result is only for `map_lanes`.
Value as_unsigned(Emitter& emit, const Value& value);

// A pointer's lanes as i64, and the reverse.
Value addresses_of(Emitter& emit, const Value& pointer);
Value pointer_to(Emitter& emit, const mlir::Type& type, const Value& addresses);

// For numbers, pointers, descriptors and block pointers.
Value selected(Emitter& emit, const Value& condition, const Value& if_true, const Value& if_false);

// A tensor of just this shape, to which the value is broadcast. Unlike `full_tensor`, it may have a frame.
ir::Region broadcast_region(Emitter& emit, const Value& value, const Dims& shape);
// The same elements in another shape, at no cost. The region has no axes.
ir::Region reframed(Emitter& emit, ir::Region region, const Dims& shape);
// `count` elements along one axis of a region of this shape that has no axes, `step` apart from `first` on.
ir::Region strided_slice(Emitter& emit, ir::Region region, const Dims& shape, int axis, int64_t first,
                         int64_t count, int64_t step = 1);

}  // namespace flowverify::triton
