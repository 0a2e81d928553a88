// Loads and stores through tensor descriptors and block pointers. What lies outside the described tensor is
// padding, except along an axis that an access through a block pointer does not check.

#include <bitset>
#include <limits>

#include "base/error.h"
#include "frontend/triton/lower/access.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// The tensor that a descriptor or a block pointer describes.
struct Descriptor {
  explicit Descriptor(const Value& value, mlir::Type::Kind kind = mlir::Type::Kind::kDescriptor)
      : block(value.type.shape), element(value.type.element) {
    const auto dimensions = static_cast<size_t>(block.size());
    if (value.type.kind != kind || value.parts.size() != part_count(value.type))
      throw Unmodelled{"a descriptor that the host or the kernel has not made"};
    address = value.parts.front();
    sizes = std::span(value.parts).subspan(1, dimensions);
    strides = std::span(value.parts).subspan(1 + dimensions, dimensions);
    if (kind == mlir::Type::Kind::kDescriptor) pads_with_nan = value.parts.back();
  }

  ir::ExprId byte_stride(Emitter& emit, int axis) const {
    return emit.binary(ir::ExprKind::kWrappingMul, strides[axis],
                       emit.constant(static_cast<int64_t>(size_of(element))));
  }

  Dims block;
  DType element;
  ir::ExprId address = ir::kNone;
  std::span<const ir::ExprId> sizes;
  std::span<const ir::ExprId> strides;
  ir::ExprId pads_with_nan = ir::kNone;
};

// The block that one load or store reaches.
struct BlockAccess {
  Descriptor descriptor;
  std::vector<ir::ExprId> starts;               // its first index along each axis
  std::bitset<limits::kDimensions> is_clipped;  // by axis
};

// The TMA moves units of 16 bytes. `column` is the first index along the last axis.
void require_tma_alignment(Emitter& emit, const Descriptor& descriptor, ir::ExprId column) {
  constexpr int64_t kUnit = 16;
  const auto require_multiple = [&](ir::ExprId bytes, std::string_view what) {
    const ir::ExprId rest = emit.binary(ir::ExprKind::kBitAnd, bytes, emit.constant(kUnit - 1));
    emit.require(emit.binary(ir::ExprKind::kEqual, rest, emit.constant(0)), FindingKind::kOutOfBounds,
                 fmt::format("{} is not a multiple of {} bytes", what, kUnit));
  };
  require_multiple(descriptor.address, "a descriptor's base address");
  for (int axis = 0; axis + 1 < descriptor.block.size(); ++axis)
    require_multiple(descriptor.byte_stride(emit, axis),
                     fmt::format("a descriptor's stride along axis {}", axis));
  const ir::ExprId element_bytes = emit.constant(static_cast<int64_t>(size_of(descriptor.element)));
  require_multiple(emit.binary(ir::ExprKind::kWrappingMul, column, element_bytes),
                   "the offset of a block along its descriptor's last axis");
}

BlockAccess access_by_descriptor(Context& context, const mlir::Operation& operation, size_t first_index) {
  BlockAccess access{.descriptor = Descriptor(context.operand(operation, 0))};
  for (int axis = 0; axis < access.descriptor.block.size(); ++axis) {
    access.starts.push_back(context.operand(operation, first_index + axis).scalar);
    if (access.starts.back() == ir::kNone)
      throw Unmodelled{"an index of a descriptor that differs by thread"};
  }
  if (!access.starts.empty()) require_tma_alignment(context.emit, access.descriptor, access.starts.back());
  access.is_clipped.set();
  return access;
}

BlockAccess access_by_block_pointer(Context& context, const mlir::Operation& operation) {
  constexpr int64_t kPadsWithNan = 2;
  const Value& pointer = context.operand(operation, 0);
  const Dims& block = pointer.type.shape;
  BlockAccess access{.descriptor = Descriptor(pointer, mlir::Type::Kind::kBlockPointer),
                     .starts = {pointer.parts.end() - block.size(), pointer.parts.end()}};
  access.descriptor.pads_with_nan = context.emit.constant(operation.number("padding") == kPadsWithNan);
  if (const mlir::Attribute* checked = operation.attribute("boundaryCheck")) {
    for (const int64_t axis : checked->numbers) {
      if (axis < 0 || axis >= block.size()) refuse("the shape {} has no axis {}", to_string(block), axis);
      access.is_clipped.set(axis);
    }
  }
  return access;
}

// The tensor may have another shape than the block, as when a pass has dropped an axis of size 1.
void expect_fits_block(const mlir::Type& type, const Descriptor& descriptor) {
  expect_that(is_number(type) && size_of(type.element) == size_of(descriptor.element),
              "its tensor and its block must have elements of one size");
  if (type.shape.product() != descriptor.block.product()) {
    refuse("its tensor has the shape {}, and its block {}", to_string(type.shape),
           to_string(descriptor.block));
  }
}

// The part of a block that lies inside the tensor: its addresses, and where it is in the block.
struct InsidePart {
  ir::Pointers pointers;
  std::vector<ir::Axis> axes;
};

InsidePart inside_part_of(Context& context, const BlockAccess& access) {
  Emitter& emit = context.emit;
  const Descriptor& descriptor = access.descriptor;
  require_all_lanes(context, descriptor.block);
  InsidePart part{.pointers = {.base = descriptor.address}};
  for (int axis = 0; axis < descriptor.block.size(); ++axis) {
    const ir::ExprId index = access.starts[axis];
    const ir::ExprId whole = emit.constant(descriptor.block[axis]);
    const auto clamped = [&](ir::ExprId position, ir::ExprId least) {
      return emit.binary(ir::ExprKind::kMax, least, emit.binary(ir::ExprKind::kMin, position, whole));
    };
    ir::ExprId begin = emit.constant(0);
    ir::ExprId end = whole;
    if (access.is_clipped[axis]) {
      begin = clamped(emit.binary(ir::ExprKind::kWrappingSub, emit.constant(0), index), begin);
      end = clamped(emit.binary(ir::ExprKind::kWrappingSub, descriptor.sizes[axis], index), begin);
    }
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

void load_block(Context& context, const mlir::Operation& operation, const BlockAccess& access) {
  Emitter& emit = context.emit;
  const Descriptor& descriptor = access.descriptor;
  const mlir::Type& type = context.result_type(operation);
  expect_fits_block(type, descriptor);
  InsidePart part = inside_part_of(context, access);
  ir::Region block = padding_of(emit, descriptor, stored_type(type), descriptor.block);
  emit.append(ir::Load{.from = std::move(part.pointers), .output = {block.buffer, std::move(part.axes)}});
  if (type.shape != descriptor.block) block = emit.compute("reshape", {block}, type.element, type.shape);
  context.define(operation, result_from(context, type, block, type.shape));
}

void store_block(Context& context, const mlir::Operation& operation, const BlockAccess& access,
                 ir::Store::Combine combine) {
  Emitter& emit = context.emit;
  const Descriptor& descriptor = access.descriptor;
  const Value& value = context.operand(operation, 1);
  expect_fits_block(value.type, descriptor);
  InsidePart part = inside_part_of(context, access);
  ir::Region block = full_tensor(emit, value, value.type.shape);
  if (value.type.shape != descriptor.block)
    block = emit.compute("reshape", {block}, value.type.element, descriptor.block);
  // Only the descriptor knows whether integers have a sign.
  block = std::get<ir::Region>(reinterpreted(emit, block, descriptor.element));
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
  require_tma_alignment(emit, descriptor, first_column);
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

void lower_block_pointer_load(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 1);
  load_block(context, operation, access_by_block_pointer(context, operation));
}

void lower_block_pointer_store(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 2);
  store_block(context, operation, access_by_block_pointer(context, operation), ir::Store::Combine::kReplace);
}

void lower_descriptor_load(Context& context, const mlir::Operation& operation) {
  load_block(context, operation, access_by_descriptor(context, operation, 1));
}

void lower_descriptor_store(Context& context, const mlir::Operation& operation) {
  store_block(context, operation, access_by_descriptor(context, operation, 2), ir::Store::Combine::kReplace);
}

void lower_descriptor_reduce(Context& context, const mlir::Operation& operation) {
  using enum ir::Store::Combine;
  static const std::map<int64_t, ir::Store::Combine> kinds{{1, kAdd}, {2, kMinimum}, {3, kMaximum},
                                                           {6, kAnd}, {7, kOr},      {8, kXor}};
  const auto kind = kinds.find(operation.number("kind").value_or(0));
  if (kind == kinds.end()) throw Unmodelled{"this kind of tt.descriptor_reduce"};
  store_block(context, operation, access_by_descriptor(context, operation, 2), kind->second);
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
