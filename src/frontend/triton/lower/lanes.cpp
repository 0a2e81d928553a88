#include "frontend/triton/lower/lanes.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"

namespace flowverify::triton {
namespace {

Value selected_descriptor(Emitter& emit, const Value& condition, Value if_true, const Value& if_false) {
  if (!is_scalar_expr(condition)) throw Unmodelled{"a descriptor or a block pointer that differs by thread"};
  for (size_t i = 0; i < if_true.parts.size(); ++i)
    if_true.parts[i] =
        emit.keep_if_long(emit.select(condition.scalar, if_true.parts[i], if_false.parts.at(i)));
  return if_true;
}

Value selected_pointer(Emitter& emit, const Value& condition, Value if_true, const Value& if_false) {
  const auto whole_buffer = [](const Value& pointer) {
    return pointer.tensor->axes.empty() ? std::optional(pointer.tensor->buffer) : std::nullopt;
  };
  const bool same_offsets = if_true.tensor && if_false.tensor && if_true.extents == if_false.extents &&
                            whole_buffer(if_true) && whole_buffer(if_true) == whole_buffer(if_false);
  if (same_offsets && is_scalar_expr(condition)) {
    if_true.scalar = emit.keep_if_long(emit.select(condition.scalar, if_true.scalar, if_false.scalar));
    return if_true;
  }
  const Value first = addresses_of(emit, if_true);
  return pointer_to(emit, if_true.type, selected(emit, condition, first, addresses_of(emit, if_false)));
}

Value selected_number(Emitter& emit, const Value& condition, const Value& if_true, const Value& if_false,
                      DType type) {
  Value result =
      is_scalar_expr(condition) && is_scalar_expr(if_true) && is_scalar_expr(if_false)
          ? uniform_value(number_type(type),
                          emit.keep_if_long(emit.select(condition.scalar, if_true.scalar, if_false.scalar)))
          : map_lanes(emit, "where", {condition, if_true, if_false}, type);
  if (is_float(type)) return result;
  const Bounds a = bounds_of(emit, if_true);
  const Bounds b = bounds_of(emit, if_false);
  return with_bounds(emit, std::move(result), {std::min(a.low, b.low), std::max(a.high, b.high)});
}

}  // namespace

Value integer_constant(Emitter& emit, DType type, int64_t number) {
  const int unused_bits = 64 - bits_of(type);
  return uniform_value(
      number_type(type),
      emit.constant(type == DType::kBool ? number & 1 : number << unused_bits >> unused_bits));
}

Value float_constant(DType type, double number) { return {.type = number_type(type), .literal = number}; }

Value poison_value(Emitter& emit, const mlir::Type& type, std::string_view name) {
  using Kind = mlir::Type::Kind;
  if (type.kind == Kind::kOther) return {.type = type};
  if (part_count(type) != 0) return {.type = type, .parts = std::vector(part_count(type), emit.constant(0))};
  if (type.kind == Kind::kPointer || (type.shape.empty() && !is_float(type.element)))
    return uniform_value(type, emit.constant(0));
  const Dims extents = Dims::filled(type.shape.size(), 1);
  const ir::Region unwritten = emit.new_tensor(type.element, extents);
  emit.builder.program.buffers[unwritten.buffer].name = name;
  return tensor_value(emit, type, unwritten, extents);
}

std::optional<int64_t> constant_of(Emitter& emit, const Value& value) {
  return value.tensor ? std::nullopt : emit.exprs().constant_value(value.scalar);
}

Bounds bounds_of_type(DType type) {
  if (type == DType::kBool) return {0, 1};
  const int64_t high = std::numeric_limits<int64_t>::max() >> (64 - bits_of(type));
  return {-high - 1, high};
}

Bounds bounds_of(Emitter& emit, const Value& value) {
  if (const auto number = constant_of(emit, value)) return {*number, *number};
  return value.bounds.value_or(bounds_of_type(lane_type(value)));
}

Value with_bounds(Emitter& emit, Value value, Bounds bounds) {
  if (bounds.low == bounds.high) return uniform_value(value.type, emit.constant(bounds.low));
  value.bounds = bounds;
  return value;
}

Dims joint_extents(const Dims& a, const Dims& b) {
  const std::optional<Dims> both = broadcast_shape(a, b);
  if (!both) refuse("the shapes {} and {} cannot be broadcast together", to_string(a), to_string(b));
  return *both;
}

Value map_lanes(Emitter& emit, std::string_view operation, const std::vector<Value>& operands, DType type,
                const ir::Attributes& attributes) {
  Dims extents;
  std::vector<ir::Operand> inputs;
  for (const Value& operand : operands) {
    extents = joint_extents(extents, operand.extents);
    inputs.push_back(operand_of(emit, operand));
  }
  return tensor_value(emit, number_type(type),
                      emit.compute(operation, std::move(inputs), type, std::nullopt, attributes), extents);
}

Value reinterpreted(Emitter& emit, const Value& value, DType type) {
  if (value.type.element == type) return value;
  if (const auto number = constant_of(emit, value); number && is_integer(type))
    return integer_constant(emit, type, *number);
  return map_lanes(emit, "bitcast", {value}, type);
}

DType integer_type_like(DType type, bool has_sign) {
  switch (size_of(type)) {
    case 1: return has_sign ? DType::kI8 : DType::kU8;
    case 2: return has_sign ? DType::kI16 : DType::kU16;
    case 4: return has_sign ? DType::kI32 : DType::kU32;
    default: return has_sign ? DType::kI64 : DType::kU64;
  }
}

Value as_unsigned(Emitter& emit, const Value& value) {
  return reinterpreted(emit, value, integer_type_like(value.type.element, false));
}

Value addresses_of(Emitter& emit, const Value& pointer) {
  const mlir::Type type = number_type(DType::kI64);
  if (!pointer.tensor) return uniform_value(type, pointer.scalar);
  return tensor_value(emit, type, std::get<ir::Region>(operand_of(emit, pointer)), pointer.extents);
}

Value pointer_to(Emitter& emit, const mlir::Type& type, const Value& addresses) {
  if (!addresses.tensor) return uniform_value(type, addresses.scalar);
  return tensor_value(emit, type, *addresses.tensor, addresses.extents);
}

Value selected(Emitter& emit, const Value& condition, const Value& if_true, const Value& if_false) {
  if (const auto decided = constant_of(emit, condition)) return *decided != 0 ? if_true : if_false;
  if (!if_true.parts.empty()) return selected_descriptor(emit, condition, if_true, if_false);
  if (holds_pointers(if_true)) return selected_pointer(emit, condition, if_true, if_false);
  Value result = selected_number(emit, condition, if_true, if_false, if_true.type.element);
  if (if_true.unwrapped || if_false.unwrapped) {
    result.unwrapped = std::make_shared<Value>(
        selected_number(emit, condition, ideal_of(if_true), ideal_of(if_false), DType::kI64));
  }
  return result;
}

ir::Region broadcast_region(Emitter& emit, const Value& value, const Dims& shape) {
  if (value.tensor && value.tensor->axes.empty() && value.extents == shape)
    return std::get<ir::Region>(operand_of(emit, value));
  return full_tensor(emit, value, shape);
}

ir::Region reframed(Emitter& emit, ir::Region region, const Dims& shape) {
  // An empty frame is no frame, so this one shape takes a statement.
  if (shape.empty())
    return emit.compute("reshape", {region}, emit.builder.program.buffers[region.buffer].type, shape);
  region.frame = emit.constants(shape);
  return region;
}

ir::Region strided_slice(Emitter& emit, ir::Region region, const Dims& shape, int axis, int64_t first,
                         int64_t count, int64_t step) {
  for (const int64_t size : shape) region.axes.push_back({emit.constant(0), emit.constant(size)});
  region.axes[axis] = {emit.constant(first), emit.constant(count),
                       step == 1 ? ir::kNone : emit.constant(step)};
  return region;
}

}  // namespace flowverify::triton
