// Operations that move lanes and compute nothing. Shared memory that is written once is a value like any
// other.

#include <algorithm>
#include <utility>

#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// The operand of an operation that keeps the type of its lanes.
const Value& moved_operand(Context& context, const mlir::Operation& operation, size_t position = 0) {
  const Value& value = context.operand(operation, position);
  expect_that(has_same_lanes(value.type, context.result_type(operation)) && value.parts.empty(),
              "its operand and its result must have one type of element");
  if (value.differs_by_thread) throw Unmodelled{"a tensor made from a value that differs by thread"};
  return value;
}

// Gives what a tensor becomes. Its extents are as many as the value's dimensions.
using LaneMove = std::function<std::pair<ir::Region, Dims>(const ir::Region& tensor, const Dims& extents)>;

// Moves the lanes of the value's tensor, and those of its ideal value. A pointer keeps its scalar.
Value with_moved_lanes(Emitter& emit, Value value, const Dims& shape, const LaneMove& move) {
  if (value.unwrapped)
    value.unwrapped = std::make_shared<Value>(with_moved_lanes(emit, *value.unwrapped, shape, move));
  if (!value.tensor || value.extents.empty()) return value;
  const Dims extents = joint_extents(Dims::filled(shape.size(), 1), value.extents);
  auto [tensor, moved] =
      move(extents == value.extents ? *value.tensor : reframed(emit, *value.tensor, extents), extents);
  value.tensor = std::move(tensor);
  value.extents = moved;
  if (!moved.empty() || is_float_number(value.type)) return value;
  const ir::ExprId element = emit.element_of(value.tensor->buffer);
  value.scalar =
      holds_pointers(value) ? emit.binary(ir::ExprKind::kWrappingAdd, value.scalar, element) : element;
  value.tensor.reset();
  return value;
}

DType type_of_region(Emitter& emit, const ir::Region& region) {
  return emit.builder.program.buffers[region.buffer].type;
}

// For all that changes no lane: a splat or a broadcast, a change of layout, a trip through shared memory.
void lower_as_same_lanes(Context& context, const mlir::Operation& operation) {
  const Value& value = moved_operand(context, operation);
  const Dims& shape = context.result_type(operation).shape;
  expect_that(broadcast_shape(value.type.shape, shape) == shape,
              "its operand cannot be broadcast to its result");
  context.define(operation, value);
}

void lower_local_alloc(Context& context, const mlir::Operation& operation) {
  if (operation.operands.empty()) throw Unmodelled{"ttg.local_alloc of a buffer that is written later"};
  lower_as_same_lanes(context, operation);
}

// The extents after a reshape that only adds and drops sizes of 1. They are nothing for any other.
std::optional<Dims> extents_among_ones(const Dims& extents, const Dims& from, const Dims& to) {
  Dims result;
  int axis = 0;
  for (const int64_t size : to) {
    while (size != 1 && axis < from.size() && from[axis] == 1) ++axis;
    if (size != 1 && (axis == from.size() || from[axis] != size)) return std::nullopt;
    result.push_back(size == 1 ? 1 : extents[axis++]);
  }
  return result;
}

// Also for expand_dims and unsplat. One that may reorder its elements keeps their order here.
void lower_reshape(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  expect_operands(operation, 1);
  const Value& value = moved_operand(context, operation);
  const Dims& from = value.type.shape;
  const Dims& to = context.result_type(operation).shape;
  expect_that(from.product() == to.product(), "its operand and its result have unequally many elements");
  context.define(operation, with_moved_lanes(emit, value, from, [&](ir::Region tensor, const Dims& extents) {
                   const std::optional<Dims> lazy = extents_among_ones(extents, from, to);
                   if (!lazy && !(extents == from))
                     tensor = emit.compute("copy", {tensor}, type_of_region(emit, tensor), from);
                   return std::pair(reframed(emit, tensor, lazy.value_or(to)), lazy.value_or(to));
                 }));
}

void lower_trans(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Value& value = moved_operand(context, operation);
  const mlir::Attribute* order = operation.attribute("order");
  Dims axes;
  while (axes.size() < value.type.shape.size()) axes.push_back(axes.size());
  expect_that(order != nullptr && std::ranges::is_permutation(order->numbers, axes),
              "its order must name each axis once");
  const auto permuted = [&](const Dims& sizes) {
    Dims result;
    for (const int64_t axis : order->numbers) result.push_back(sizes[static_cast<int>(axis)]);
    return result;
  };
  expect_that(permuted(value.type.shape) == context.result_type(operation).shape,
              "its result has the wrong shape");
  context.define(
      operation,
      with_moved_lanes(emit, value, value.type.shape, [&](const ir::Region& tensor, const Dims& extents) {
        const ir::Attributes attributes(order->numbers.begin(), order->numbers.end());
        return std::pair(
            emit.compute("transpose", {tensor}, type_of_region(emit, tensor), std::nullopt, attributes),
            permuted(extents));
      }));
}

void lower_split(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Value value = moved_operand(context, operation);
  const Dims& shape = value.type.shape;
  expect_that(!shape.empty() && shape.back() == 2, "its operand's last dimension must be 2");
  for (const int64_t half : {0, 1}) {
    const auto take_half = [&](const ir::Region& tensor, const Dims& extents) {
      ir::Region part = strided_slice(emit, tensor, extents, extents.size() - 1, half % extents.back(), 1);
      part.axes.back().extent = ir::kNone;
      return std::pair(emit.compute("copy", {part}, type_of_region(emit, tensor)),
                       Dims({extents.begin(), extents.end() - 1}));
    };
    context.define(operation, with_moved_lanes(emit, value, shape, take_half), half);
  }
}

// Concatenates two values along an axis, after giving each the shape `as`.
Value concatenated(Emitter& emit, const Value& a, const Value& b, const Dims& shape, const Dims& as, int axis,
                   DType type) {
  std::vector<ir::Operand> parts;
  for (const Value* part : {&a, &b}) {
    const Value typed = lane_type(*part) == type ? *part : map_lanes(emit, "cast", {*part}, type);
    parts.emplace_back(reframed(emit, broadcast_region(emit, typed, shape), as));
  }
  Dims joined = as;
  joined[axis] *= 2;
  Value result = tensor_value(
      emit, holds_pointers(a) ? a.type : number_type(type),
      emit.compute("concatenate", parts, type, std::nullopt, {static_cast<double>(axis)}), joined);
  if (a.unwrapped || b.unwrapped) {
    result.unwrapped =
        std::make_shared<Value>(concatenated(emit, ideal_of(a), ideal_of(b), shape, as, axis, DType::kI64));
  }
  return result;
}

// `tt.join` stacks along a new last axis. `tt.cat` may reorder its elements, and keeps their order here.
template <bool OnNewAxis>
void lower_concatenation(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 2);
  const Value& a = moved_operand(context, operation, 0);
  const Value& b = moved_operand(context, operation, 1);
  Dims as = a.type.shape;
  expect_that(a.type == b.type && (OnNewAxis ? as.size() < limits::kDimensions : !as.empty()),
              "its operands must be tensors of one shape");
  if (OnNewAxis) as.push_back(1);
  context.define(operation, concatenated(context.emit, a, b, a.type.shape, as, OnNewAxis ? as.size() - 1 : 0,
                                         lane_type(a)));
}

void lower_gather(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  expect_operands(operation, 2);
  const Value& value = moved_operand(context, operation);
  const Value& indices = context.operand(operation, 1);
  const Dims& shape = value.type.shape;
  const int axis = required_axis(operation, shape);
  Dims used = indices.type.shape;
  expect_that(is_number(indices.type) && is_integer(indices.type.element) && used.size() == shape.size(),
              "its indices must be integers, with as many dimensions as its source");
  used[axis] = shape[axis];
  expect_that(std::ranges::equal(used, shape, std::less_equal()), "its indices are larger than its source");
  const ir::Region positions = broadcast_region(emit, indices, indices.type.shape);
  context.define(operation, with_moved_lanes(emit, value, shape, [&](ir::Region tensor, const Dims& extents) {
                   const DType type = type_of_region(emit, tensor);
                   if (!(extents == shape)) tensor = emit.compute("copy", {tensor}, type, shape);
                   for (const int64_t size : used)
                     tensor.axes.push_back({emit.constant(0), emit.constant(size)});
                   return std::pair(emit.compute("take_along_axis", {tensor, positions}, type, std::nullopt,
                                                 {static_cast<double>(axis)}),
                                    indices.type.shape);
                 }));
}

}  // namespace

std::span<const Rule> shape_rules() {
  static constexpr Rule kRules[] = {
      {"tt.splat", lower_as_same_lanes},
      {"tt.broadcast", lower_as_same_lanes},
      {"tt.unsplat", lower_reshape},
      {"tt.expand_dims", lower_reshape},
      {"tt.reshape", lower_reshape},
      {"tt.trans", lower_trans},
      {"tt.split", lower_split},
      {"tt.join", lower_concatenation<true>},
      {"tt.cat", lower_concatenation<false>},
      {"tt.gather", lower_gather},
      {"ttg.convert_layout", lower_as_same_lanes},
      {"ttg.local_alloc", lower_local_alloc},
      {"ttg.local_load", lower_as_same_lanes},
      {"ttg.memdesc_trans", lower_trans},
      {"ttg.memdesc_reshape", lower_reshape},
      {"amdg.in_thread_transpose", lower_as_same_lanes},
      {"amdgpu.in_thread_transpose", lower_as_same_lanes},
  };
  return kRules;
}

}  // namespace flowverify::triton
