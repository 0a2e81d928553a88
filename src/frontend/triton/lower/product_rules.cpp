// Matrix products. Each sums in f32, f64 or i32, and rounds once. Factors of f32 keep all their bits whatever
// `inputPrecision` allows: a golden from PyTorch on a CPU does too, and TF32 would differ from it by far more
// than the tolerance of f32.

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// A whole tensor with its shape.
struct ProductFactor {
  ir::Region tensor;
  Dims shape;
};

ProductFactor factor_of(Emitter& emit, const Value& value) {
  expect_that(is_number(value.type) && value.type.shape.size() >= 2, "its factors must be matrices");
  return {broadcast_region(emit, value, value.type.shape), value.type.shape};
}

ProductFactor with_axis_last(Emitter& emit, ProductFactor factor, int axis) {
  const int last = factor.shape.size() - 1;
  if (axis == last) return factor;
  ir::Attributes order;
  for (int each = 0; each <= last; ++each) order.push_back(each);
  std::swap(order[axis], order[last]);
  std::swap(factor.shape[axis], factor.shape[last]);
  const DType type = emit.builder.program.buffers[factor.tensor.buffer].type;
  return {emit.compute("transpose", {factor.tensor}, type, std::nullopt, order), factor.shape};
}

// Each byte holds two numbers of e2m1 along the axis, the first in its low half.
ProductFactor unpacked_nibbles(Emitter& emit, const ProductFactor& bytes, int axis) {
  ProductFactor factor = with_axis_last(emit, bytes, axis);
  factor.tensor = emit.compute("bitcast", {factor.tensor}, DType::kE2M1);
  factor.shape[factor.shape.size() - 1] *= 2;
  return with_axis_last(emit, factor, axis);
}

void define_product(Context& context, const mlir::Operation& operation, const ProductFactor& a,
                    const ProductFactor& b, const Value& addend) {
  Emitter& emit = context.emit;
  const mlir::Type& type = context.result_type(operation);
  const int rows = a.shape.size() - 2;
  Dims shape = a.shape;
  shape[rows + 1] = b.shape.back();
  expect_that(b.shape.size() == a.shape.size() && b.shape[rows] == a.shape.back() &&
                  std::equal(a.shape.begin(), a.shape.begin() + rows, b.shape.begin()) && shape == type.shape,
              "the shapes of its factors and its result do not fit");
  expect_that(is_number(type) && has_same_lanes(addend.type, type),
              "its addend must have the type of its result");
  expect_that(broadcast_shape(addend.extents, shape) == shape,
              "its addend must have the shape of its result");
  std::vector<ir::Operand> inputs{a.tensor, b.tensor};
  if (addend.literal != 0.0 && constant_of(emit, addend) != 0) inputs.push_back(operand_of(emit, addend));
  context.define(operation,
                 tensor_value(emit, type, emit.compute("matmul", std::move(inputs), type.element), shape));
}

// `ttng.warp_group_dot` may have a fourth operand, which says whether to use the addend. It may also be
// asynchronous, but nothing that is modelled can change its factors before its wait.
void lower_dot(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  Value addend = context.operand(operation, 2);
  expect_that(addend.type == context.result_type(operation) && is_number(addend.type),
              "its addend must have the type of its result");
  if (operation.operands.size() > 3) {
    const Value& is_used = context.operand(operation, 3);
    expect_that(is_truth(is_used.type), "its fourth operand must be a bool");
    uniform_scalar(is_used, "the choice of a product's addend");
    const DType type = addend.type.element;
    addend = selected(emit, is_used, addend,
                      is_float(type) ? float_constant(type, 0) : integer_constant(emit, type, 0));
  }
  const ProductFactor a = factor_of(emit, context.operand(operation, 0));
  define_product(context, operation, a, factor_of(emit, context.operand(operation, 1)), addend);
}

// One side of a `tt.dot_scaled`, as numbers. Its `scales` have the inner dimension last, and may be null.
ProductFactor scaled_factor(Emitter& emit, const Value& value, int64_t format, bool is_packed_along_inner,
                            bool is_left, const Value* scales) {
  constexpr std::array<std::optional<DType>, 7> kFormats{
      DType::kE4M3, DType::kE5M2, std::nullopt, std::nullopt, DType::kE2M1, DType::kBF16, DType::kF16};
  if (format < 0 || format >= std::ssize(kFormats) || !kFormats[format])
    throw Unmodelled{"tt.dot_scaled with 6-bit floats"};
  const DType type = *kFormats[format];
  expect_that(size_of(value.type.element) == size_of(type), "a factor does not have the size of its format");
  ProductFactor factor = factor_of(emit, value);
  const int last = factor.shape.size() - 1;
  const int inner = is_left ? last : last - 1;
  if (type == DType::kE2M1) {
    factor = unpacked_nibbles(emit, factor, is_packed_along_inner == is_left ? last : last - 1);
  } else if (value.type.element != type) {
    factor.tensor = emit.compute("bitcast", {factor.tensor}, type);
  }
  if (scales == nullptr) return factor;

  ProductFactor blocks = factor_of(emit, *scales);
  expect_that(blocks.shape.size() == factor.shape.size() && size_of(scales->type.element) == 1,
              "its scales must be a byte for each block");
  if (!is_float(scales->type.element)) blocks.tensor = emit.compute("bitcast", {blocks.tensor}, DType::kE8M0);
  blocks = with_axis_last(emit, blocks, inner);
  const int64_t block = factor.shape[inner] / blocks.shape[inner];
  blocks.shape[inner] *= block;
  expect_that(blocks.shape == factor.shape, "the shape of its scales does not fit their factor");
  const ir::Region wide = emit.compute("cast", {blocks.tensor}, DType::kF32);
  const ir::Region each = emit.compute("repeat", {wide}, DType::kF32, std::nullopt,
                                       {static_cast<double>(block), static_cast<double>(inner)});
  return {emit.compute("multiply", {factor.tensor, each}, DType::kF32), factor.shape};
}

void lower_dot_scaled(Context& context, const mlir::Operation& operation) {
  const mlir::Attribute* segments = operation.attribute("operandSegmentSizes");
  expect_that(segments != nullptr && segments->numbers.size() == 5, "it must say which scales it has");
  const bool scales_a = segments->numbers[3] != 0;
  const bool scales_b = segments->numbers[4] != 0;
  const ProductFactor a = scaled_factor(
      context.emit, context.operand(operation, 0), required_number(operation, "a_elem_type"),
      operation.number("lhs_k_pack") != 0, true, scales_a ? &context.operand(operation, 3) : nullptr);
  const ProductFactor b =
      scaled_factor(context.emit, context.operand(operation, 1), required_number(operation, "b_elem_type"),
                    operation.number("rhs_k_pack") != 0, false,
                    scales_b ? &context.operand(operation, scales_a ? 4 : 3) : nullptr);
  define_product(context, operation, a, b, context.operand(operation, 2));
}

void lower_fp4_to_fp(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Value& bytes = context.operand(operation, 0);
  const mlir::Type& type = context.result_type(operation);
  expect_that(is_number(bytes.type) && bytes.type.element == DType::kI8 && is_float_number(type),
              "it takes bytes and gives floats");
  const int axis = required_axis(operation, bytes.type.shape);
  const ProductFactor numbers =
      unpacked_nibbles(emit, {broadcast_region(emit, bytes, bytes.type.shape), bytes.type.shape}, axis);
  context.define(operation, tensor_value(emit, type, emit.compute("cast", {numbers.tensor}, type.element),
                                         numbers.shape));
}

void lower_dot_wait(Context& context, const mlir::Operation& operation) {
  for (size_t i = 0; i < operation.results.size(); ++i)
    context.define(operation, context.operand(operation, i), i);
}

}  // namespace

std::span<const Rule> product_rules() {
  static constexpr Rule kRules[] = {
      {"tt.dot", lower_dot},
      {"tt.dot_scaled", lower_dot_scaled},
      {"ttg.fp4_to_fp", lower_fp4_to_fp},
      {"ttng.warp_group_dot", lower_dot},
      {"ttng.warp_group_dot_wait", lower_dot_wait},
  };
  return kRules;
}

}  // namespace flowverify::triton
