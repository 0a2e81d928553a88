// Arithmetic on pointers, and the making of descriptors and block pointers. Nothing here touches memory.

#include <bit>
#include <utility>

#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// Adds what tells one value of integers from every other.
void add_to_offsets_key(std::vector<int64_t>& key, const Value& value) {
  key.insert(key.end(),
             {value.scalar, value.tensor ? value.tensor->buffer : ir::kNone, value.extents.size()});
  key.insert(key.end(), value.extents.begin(), value.extents.end());
  if (!value.tensor) return;
  for (const ir::Axis& axis : value.tensor->axes) key.insert(key.end(), {axis.offset, axis.step});
}

// As i64, with ir::kWrappedMark where an offset is not its ideal one.
Value offsets_in_bytes(Context& context, const Value& offsets, int64_t element_bytes) {
  using enum ir::ExprKind;
  Emitter& emit = context.emit;
  const Value& ideal = ideal_of(offsets);
  if (is_scalar_expr(offsets) && is_scalar_expr(ideal)) {
    const ir::ExprId bytes = emit.binary(kWrappingMul, offsets.scalar, emit.constant(element_bytes));
    if (offsets.scalar == ideal.scalar) return uniform_value(number_type(DType::kI64), bytes);
    const ir::ExprId mark = emit.select(emit.binary(kEqual, offsets.scalar, ideal.scalar), emit.constant(0),
                                        emit.constant(ir::kWrappedMark));
    return uniform_value(number_type(DType::kI64), emit.binary(kWrappingAdd, bytes, mark));
  }
  if (!offsets.unwrapped && offsets.type.element == DType::kI64 && element_bytes == 1) return offsets;
  std::vector<int64_t> key{element_bytes};
  add_to_offsets_key(key, offsets);
  add_to_offsets_key(key, ideal);
  if (const auto known = context.byte_offsets.find(key); known != context.byte_offsets.end())
    return known->second;
  std::vector<Value> inputs{offsets};
  if (offsets.unwrapped) inputs.push_back(ideal);
  const double shift = std::countr_zero(static_cast<uint64_t>(element_bytes));
  return context.byte_offsets[key] = map_lanes(emit, "byte_offsets", inputs, DType::kI64, {shift});
}

Value advanced_pointer(Context& context, const Value& pointer, const Value& offsets, int64_t element_bytes) {
  Emitter& emit = context.emit;
  // A device extends an offset of one bit with its sign, as it does any other.
  const Value bytes = offsets_in_bytes(
      context, is_truth(offsets.type) ? integers::resize(emit, offsets, DType::kI32) : offsets,
      element_bytes);
  Value result{
      .type = pointer.type, .scalar = pointer.scalar, .tensor = pointer.tensor, .extents = pointer.extents};
  if (is_scalar_expr(bytes)) {
    result.scalar = emit.keep_if_long(emit.binary(ir::ExprKind::kWrappingAdd, pointer.scalar, bytes.scalar));
    return result;
  }
  result.extents = joint_extents(pointer.extents, bytes.extents);
  result.tensor =
      pointer.tensor ? emit.compute("add", {*pointer.tensor, *bytes.tensor}, DType::kI64) : bytes.tensor;
  return result;
}

void lower_addptr(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 2);
  expect_that(
      holds_pointers(context.operand(operation, 0)) && is_integer_number(context.operand(operation, 1).type),
      "it takes a pointer and an integer");
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return advanced_pointer(context, x[0], x[1], static_cast<int64_t>(size_of(x[0].type.element)));
  });
}

void lower_int_to_ptr(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 1);
  expect_that(is_integer_number(context.operand(operation, 0).type), "it takes an integer");
  const mlir::Type& type = context.result_type(operation);
  expect_that(type.kind == mlir::Type::Kind::kPointer, "it gives a pointer");
  const Value null = uniform_value(type, context.emit.constant(0));
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return advanced_pointer(context, null, integers::resize_unsigned(context.emit, x[0], DType::kI64), 1);
  });
}

void lower_ptr_to_int(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 1);
  const mlir::Type& type = context.result_type(operation);
  expect_that(holds_pointers(context.operand(operation, 0)) && is_integer_number(type),
              "it takes a pointer and gives an integer");
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return integers::resize(context.emit, addresses_of(context.emit, x[0]), type.element);
  });
}

void lower_make_tensor_descriptor(Context& context, const mlir::Operation& operation) {
  constexpr int64_t kPaddedWithNan = 2;
  Value descriptor{.type = context.result_type(operation)};
  expect_that(
      descriptor.type.kind == mlir::Type::Kind::kDescriptor && holds_pointers(context.operand(operation, 0)),
      "it takes a pointer and gives a descriptor");
  expect_operands(operation, 2 * descriptor.type.shape.size() + 1);
  for (const Value& part : context.operands(operation))
    descriptor.parts.push_back(uniform_scalar(part, "a descriptor's part"));
  descriptor.parts.push_back(context.emit.constant(operation.number("padding") == kPaddedWithNan));
  context.define(operation, std::move(descriptor));
}

// Its attribute `order` only guides the choice of a layout.
void lower_make_block_pointer(Context& context, const mlir::Operation& operation) {
  Value pointer{.type = context.result_type(operation)};
  expect_that(
      pointer.type.kind == mlir::Type::Kind::kBlockPointer && holds_pointers(context.operand(operation, 0)),
      "it takes a pointer and gives a block pointer");
  expect_operands(operation, part_count(pointer.type));
  for (const Value& part : context.operands(operation))
    pointer.parts.push_back(uniform_scalar(part, "a block pointer's part"));
  context.define(operation, std::move(pointer));
}

// The steps have 32 bits, but Triton adds them up in 64.
void lower_advance(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  Value pointer = context.operand(operation, 0);
  expect_that(
      pointer.type.kind == mlir::Type::Kind::kBlockPointer && pointer.type == context.result_type(operation),
      "it takes a block pointer and gives one of the same type");
  const std::span<ir::ExprId> starts = std::span(pointer.parts).last(pointer.type.shape.size());
  expect_operands(operation, 1 + starts.size());
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    const ir::ExprId step = uniform_scalar(context.operand(operation, 1 + axis), "a block pointer's step");
    starts[axis] = emit.keep_if_long(emit.binary(ir::ExprKind::kWrappingAdd, starts[axis], step));
  }
  context.define(operation, std::move(pointer));
}

}  // namespace

std::span<const Rule> pointer_rules() {
  static constexpr Rule kRules[] = {
      {"tt.addptr", lower_addptr},
      {"tt.int_to_ptr", lower_int_to_ptr},
      {"tt.ptr_to_int", lower_ptr_to_int},
      {"tt.make_tensor_descriptor", lower_make_tensor_descriptor},
      {"tt.make_tensor_ptr", lower_make_block_pointer},
      {"tt.advance", lower_advance},
  };
  return kRules;
}

}  // namespace flowverify::triton
