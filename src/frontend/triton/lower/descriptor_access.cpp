// Loads and stores through tensor descriptors. What lies outside the described tensor is padding.

#include <limits>

#include "frontend/triton/lower/access.h"

namespace flowverify::triton {
namespace {

struct Descriptor {
  explicit Descriptor(const Value& value) : block(value.type.shape), size(size_of(value.type.element)) {
    const auto dimensions = static_cast<size_t>(block.size());
    if (value.type.kind != mlir::Type::Kind::kDescriptor || value.parts.size() != 2 * dimensions + 2)
      throw Unmodelled{"a descriptor that the host or the kernel has not made"};
    address = value.parts.front();
    sizes = std::span(value.parts).subspan(1, dimensions);
    strides = std::span(value.parts).subspan(1 + dimensions, dimensions);
    pads_with_nan = value.parts.back();
  }

  ir::ExprId byte_stride(Emitter& emit, int axis) const {
    return emit.binary(ir::ExprKind::kWrappingMul, strides[axis], emit.constant(size));
  }

  Dims block;
  int64_t size;  // of an element
  ir::ExprId address = ir::kNone;
  std::span<const ir::ExprId> sizes;
  std::span<const ir::ExprId> strides;
  ir::ExprId pads_with_nan = ir::kNone;
};

// The part of a block that lies inside the tensor: its addresses, and where it is in the block.
struct InsidePart {
  ir::Pointers pointers;
  std::vector<ir::Axis> axes;
};

InsidePart inside_part_of(Context& context, const mlir::Operation& operation, const Descriptor& descriptor,
                          size_t first_index) {
  Emitter& emit = context.emit;
  require_all_lanes(context, descriptor.block);
  InsidePart part{.pointers = {.base = descriptor.address}};
  for (int axis = 0; axis < descriptor.block.size(); ++axis) {
    const ir::ExprId index = context.operand(operation, first_index + axis).scalar;
    if (index == ir::kNone) throw Unmodelled{"an index of a descriptor that differs by thread"};
    const ir::ExprId whole = emit.constant(descriptor.block[axis]);
    const auto clamped = [&](ir::ExprId position, ir::ExprId least) {
      return emit.binary(ir::ExprKind::kMax, least, emit.binary(ir::ExprKind::kMin, position, whole));
    };
    const ir::ExprId begin =
        clamped(emit.binary(ir::ExprKind::kWrappingSub, emit.constant(0), index), emit.constant(0));
    const ir::ExprId end =
        clamped(emit.binary(ir::ExprKind::kWrappingSub, descriptor.sizes[axis], index), begin);
    const ir::ExprId stride = descriptor.byte_stride(emit, axis);
    part.axes.push_back({begin, emit.binary(ir::ExprKind::kSub, end, begin)});
    part.pointers.shape.push_back(part.axes.back().extent);
    part.pointers.strides.push_back(stride);
    part.pointers.base =
        emit.binary(ir::ExprKind::kWrappingAdd, part.pointers.base,
                    emit.binary(ir::ExprKind::kWrappingMul,
                                emit.binary(ir::ExprKind::kWrappingAdd, index, begin), stride));
  }
  return part;
}

ir::Region padding_of(Emitter& emit, const Descriptor& descriptor, DType type, const Dims& shape) {
  const ir::Number zero{type};
  const ir::Number nan{type, ir::kNone, std::numeric_limits<double>::quiet_NaN()};
  if (!is_float(type) || emit.exprs().constant_value(descriptor.pads_with_nan) == 0)
    return emit.compute("copy", {zero}, type, shape);
  const ir::Region one =
      emit.compute("where", {ir::Number{DType::kBool, descriptor.pads_with_nan}, nan, zero}, type);
  return emit.compute("copy", {one}, type, shape);
}

void store_block(Context& context, const mlir::Operation& operation, ir::Store::Combine combine) {
  Emitter& emit = context.emit;
  const Value& described = context.operand(operation, 0);
  const Descriptor descriptor(described);
  const Value& value = context.operand(operation, 1);
  InsidePart part = inside_part_of(context, operation, descriptor, 2);
  ir::Region block = full_tensor(emit, value, value.type.shape);
  if (value.type.shape != descriptor.block)
    block = emit.compute("reshape", {block}, value.type.element, descriptor.block);
  // Only the descriptor knows whether integers have a sign.
  block = std::get<ir::Region>(reinterpreted(emit, block, described.type.element));
  block.axes = std::move(part.axes);
  emit.append(ir::Store{
      .to = std::move(part.pointers), .value = std::move(block), .combine = combine, .system = false});
}

// Some rows of a matrix, each from the same column on.
ir::Pointers pointers_to_rows(Context& context, const mlir::Operation& operation,
                              const Descriptor& descriptor, const Dims& shape) {
  Emitter& emit = context.emit;
  if (descriptor.block.size() != 2 || shape.size() != 2)
    throw Unmodelled{"rows of a descriptor that is no matrix"};
  require_all_lanes(context, shape);
  const auto number = [](ir::ExprId expr) { return ir::Number{DType::kI64, expr}; };
  const auto is_inside = [&](const ir::Region& positions, int axis) {
    return emit.compute("logical_and",
                        {emit.compute("greater_equal", {positions, number(emit.constant(0))}, DType::kBool),
                         emit.compute("less", {positions, number(descriptor.sizes[axis])}, DType::kBool)},
                        DType::kBool);
  };
  const ir::ExprId first_column = context.operand(operation, 2).scalar;
  if (first_column == ir::kNone) throw Unmodelled{"an index of a descriptor that differs by thread"};
  const ir::Region given =
      emit.compute("cast", {full_tensor(emit, context.operand(operation, 1), {shape[0]})}, DType::kI64);
  const ir::Region rows = emit.compute("reshape", {given}, DType::kI64, Dims{shape[0], 1});
  const ir::Region columns =
      emit.compute("arange", {number(first_column), number(emit.constant(1))}, DType::kI64, Dims{shape[1]});
  const ir::ExprId step = descriptor.byte_stride(emit, 1);
  return {.base = emit.binary(ir::ExprKind::kWrappingAdd, descriptor.address,
                              emit.binary(ir::ExprKind::kWrappingMul, first_column, step)),
          .shape = emit.constants(shape),
          .strides = {emit.constant(0), step},
          .offsets = emit.compute("multiply", {rows, number(descriptor.byte_stride(emit, 0))}, DType::kI64),
          .mask = emit.compute("logical_and", {is_inside(rows, 0), is_inside(columns, 1)}, DType::kBool)};
}

}  // namespace

void lower_descriptor_load(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Descriptor descriptor(context.operand(operation, 0));
  const mlir::Type& type = context.result_type(operation);
  InsidePart part = inside_part_of(context, operation, descriptor, 1);
  ir::Region block = padding_of(emit, descriptor, stored_type(type), descriptor.block);
  emit.append(ir::Load{.from = std::move(part.pointers), .output = {block.buffer, std::move(part.axes)}});
  if (type.shape != descriptor.block) block = emit.compute("reshape", {block}, type.element, type.shape);
  context.define(operation, result_from(context, type, block, type.shape));
}

void lower_descriptor_store(Context& context, const mlir::Operation& operation) {
  store_block(context, operation, ir::Store::Combine::kReplace);
}

void lower_descriptor_reduce(Context& context, const mlir::Operation& operation) {
  using enum ir::Store::Combine;
  static const std::map<int64_t, ir::Store::Combine> kinds{{1, kAdd}, {2, kMinimum}, {3, kMaximum},
                                                           {6, kAnd}, {7, kOr},      {8, kXor}};
  const auto kind = kinds.find(operation.number("kind").value_or(0));
  if (kind == kinds.end()) throw Unmodelled{"this kind of tt.descriptor_reduce"};
  store_block(context, operation, kind->second);
}

void lower_descriptor_gather(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Descriptor descriptor(context.operand(operation, 0));
  const mlir::Type& type = context.result_type(operation);
  ir::Load load{.from = pointers_to_rows(context, operation, descriptor, type.shape),
                .other = padding_of(emit, descriptor, stored_type(type), {})};
  const ir::Region output = load.output = emit.new_tensor(type.element);
  emit.append(std::move(load));
  context.define(operation, result_from(context, type, output, type.shape));
}

void lower_descriptor_scatter(Context& context, const mlir::Operation& operation) {
  const Value& value = context.operand(operation, 3);
  ir::Pointers rows =
      pointers_to_rows(context, operation, Descriptor(context.operand(operation, 0)), value.type.shape);
  context.emit.append(ir::Store{std::move(rows), operand_of(context.emit, value)});
}

}  // namespace flowverify::triton
