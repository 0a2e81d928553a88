#include "frontend/pypto/lower/opcodes/cube.h"

#include <bit>
#include <utility>

#include "frontend/pypto/lower/opcodes/row_helpers.h"
#include "kernels/microscaling.h"

namespace flowverify::pypto {
namespace rows {
namespace {

using ir::ExprId;
using ir::ExprKind;

constexpr std::string_view kRelu = "op_attr_relu_type";
constexpr std::string_view kProductScale = "op_attr_scale_value";
constexpr std::string_view kHasBias = "op_attr_has_bias";
constexpr std::string_view kSplitInMemory = "op_attr_gm_acc";
constexpr std::string_view kTf32Rounding = "op_attr_trans_mode";
constexpr std::string_view kTransposed[] = {"op_attr_trans_a", "op_attr_trans_b"};
constexpr std::string_view kScaleLayout[] = {"op_attr_scale_a_copy_in_mode", "op_attr_scale_b_copy_in_mode"};

// Scales and TF32 factors keep the top 19 bits of an f32.
constexpr uint32_t kTf32Bits = 0xFFFFE000;
constexpr int kTf32Dropped = 13;

struct Factor {
  Value matrix;
  bool transposed = false;
  int inner_axis = 0;

  ExprId inner() const { return matrix.extents()[inner_axis]; }
  ExprId outer() const { return matrix.extents()[1 - inner_axis]; }

  void narrow(ExprId outer_extent, ExprId inner_extent) {
    matrix = narrowed(narrowed(matrix, inner_axis, inner_extent), 1 - inner_axis, outer_extent);
  }
};

Factor factor_of(Context& op, int side) {
  const std::optional<Value> original = op.input_before_transpose(side);
  Factor factor{original ? *original : op.input(side), flag(op, kTransposed[side]) != original.has_value()};
  require_axes(op, factor.matrix, 2);
  factor.inner_axis = (side == 0) != factor.transposed ? 1 : 0;
  return factor;
}

// Scales come in pairs along the inner axis: [outer, pairs, 2] for the left factor and [pairs, outer, 2] for
// the right, or the other way round if their layout says so. This gives [outer, blocks].
Value block_scales_of(Context& op, int input, int side) {
  constexpr int64_t kTransposedLayout = 3;
  Value scales = op.input(input);
  require_axes(op, scales, 3);
  Extents extents = scales.extents();
  if ((side == 0) == (choice(op, kScaleLayout[side], 4) == kTransposedLayout)) {
    std::swap(extents[0], extents[1]);
    scales = computed(op, "transpose", {scales.region}, scales.type, extents, {1, 0, 2});
  }
  return op.reshaped(scales, {extents[0], op.exprs().binary(ExprKind::kMul, extents[1], extents[2])});
}

// What follows the two factors, in this order.
struct Extras {
  std::optional<Value> partial_sum;
  std::vector<Value> block_scales;  // none, or one for each factor
  std::optional<Value> bias;
  std::optional<Value> scales;
};

Extras extras_of(Context& op, bool accumulates) {
  Extras extras;
  int next = 2;
  if (accumulates) extras.partial_sum = op.input(next++);
  if (next < op.inputs() && op.input(next).type == DType::kE8M0) {
    extras.block_scales = {block_scales_of(op, next, 0), block_scales_of(op, next + 1, 1)};
    next += 2;
  }
  // The zeros that the parts of a split sum are added to later. Here they only order.
  if (flag(op, kSplitInMemory)) ++next;
  if (flag(op, kHasBias) && !accumulates) extras.bias = op.input(next++);
  if (next < op.inputs()) extras.scales = op.input(next++);
  if (next < op.inputs()) unsupported(op, std::to_string(op.inputs()) + " inputs");
  for (const auto& matrix : {extras.partial_sum, extras.bias, extras.scales}) {
    if (matrix) require_axes(op, *matrix, 2);
  }
  return extras;
}

// The part of a result for which every operand has data.
Extents covered_by(Context& op, const Extras& extras, Extents extents) {
  if (extras.partial_sum) extents = least(op, extents, extras.partial_sum->extents());
  for (size_t side = 0; side < extras.block_scales.size(); ++side) {
    extents[side] = least(op, extents[side], extras.block_scales[side].extents()[0]);
  }
  for (const auto& row : {extras.bias, extras.scales}) {
    if (row) extents[1] = least(op, extents[1], row->extents()[1]);
  }
  return extents;
}

void apply_block_scales(Context& op, Factor& factor, const Value& all) {
  const Extents extents =
      least(op, all.extents(), {factor.outer(), per_up(op, factor.inner(), kernels::kMxBlock)});
  Value scales = narrowed(all, extents);
  if (factor.inner_axis == 0) {
    scales = computed(op, "transpose", {scales.region}, scales.type, {extents[1], extents[0]});
  }
  factor.matrix = computed(op, "dequantize_mx", {factor.matrix.region, scales.region}, DType::kF32,
                           factor.matrix.extents(), {static_cast<double>(factor.inner_axis)});
}

Value rounded_to_tf32(Context& op, const Value& x, bool ties_to_even) {
  const Value bits = computed(op, "bitcast", {x.region}, DType::kU32, x.extents());
  const auto combine = [&](std::string_view operation, const Value& a, const ir::Operand& b) {
    return computed(op, operation, {a.region, b}, DType::kU32, x.extents());
  };
  Value raised = combine("add", bits, integer_number(op, (1 << (kTf32Dropped - 1)) - (ties_to_even ? 1 : 0)));
  if (ties_to_even) {
    const Value kept = combine("right_shift", bits, integer_number(op, kTf32Dropped));
    raised = combine("add", raised, combine("bitwise_and", kept, integer_number(op, 1)).region);
  }
  const Value cut = combine("bitwise_and", raised, integer_number(op, kTf32Bits));
  return computed(op, "bitcast", {cut.region}, DType::kF32, x.extents());
}

std::optional<ir::Operand> scale_of_product(Context& op, const std::optional<Value>& scales, ExprId columns) {
  // The code generator leaves the scale out of a copy that adds to its target.
  const bool adds = op.integer("op_attr_atomic_add").value_or(0) != 0;
  if (const auto bits = static_cast<uint32_t>(op.integer(kProductScale).value_or(0)); bits != 0 && !adds) {
    return ir::Number{.literal = std::bit_cast<float>(bits & kTf32Bits)};
  }
  if (!scales) return std::nullopt;
  if (size_of(scales->type) != 8 || is_float(scales->type))
    unsupported(op, "scales of " + std::string(name_of(scales->type)));
  require_axes(op, *scales, 2);
  const Value row = narrowed(*scales, least(op, scales->extents(), {op.exprs().constant(1), columns}));
  const Value bits =
      computed(op, "bitwise_and", {row.region, integer_number(op, kTf32Bits)}, DType::kU32, row.extents());
  return computed(op, "bitcast", {bits.region}, DType::kF32, row.extents()).region;
}

// Only these conversions take a scale. The device ignores one on any other.
bool is_quantising(DType from, DType to) {
  return to == DType::kI8 || (from == DType::kI32 && to == DType::kF16);
}

void emit_narrowing(Context& op, const Value& value, const Value& out) {
  const Rounding rounding = is_integer(out.type) ? Rounding::kRint : Rounding::kNone;
  op.emit("cast", {value.region}, {out.region},
          {static_cast<double>(rounding), is_integer(out.type) ? 1.0 : 0.0});
}

void lower_product(Context& op, bool accumulates) {
  Factor factors[] = {factor_of(op, 0), factor_of(op, 1)};
  const Extras extras = extras_of(op, accumulates);
  const DType sum_type = is_float(factors[0].matrix.type) ? DType::kF32 : DType::kI32;

  const Extents product{factors[0].outer(), factors[1].outer()};
  const Extents result = extras.partial_sum ? extras.partial_sum->extents() : product;
  const Extents covered = covered_by(op, extras, product);
  // The device takes the inner extent from the left factor, so a shorter right one is left to be reported.
  factors[1].narrow(covered[1], least(op, factors[0].inner(), factors[1].inner()));
  factors[0].narrow(covered[0], factors[0].inner());

  std::vector<ir::Operand> inputs;
  const int64_t tf32 = choice(op, kTf32Rounding, 3);
  for (int side = 0; side < 2; ++side) {
    Factor& factor = factors[side];
    if (tf32 != 0 && factor.matrix.type == DType::kF32)
      factor.matrix = rounded_to_tf32(op, factor.matrix, tf32 == 1);
    if (!extras.block_scales.empty()) apply_block_scales(op, factor, extras.block_scales[side]);
    inputs.emplace_back(factor.matrix.region);
  }
  if (extras.partial_sum) inputs.emplace_back(narrowed(*extras.partial_sum, covered).region);
  if (extras.bias) inputs.emplace_back(narrowed(*extras.bias, 1, covered[1]).region);
  const ir::Attributes transposes{factors[0].transposed ? 1.0 : 0.0, factors[1].transposed ? 1.0 : 0.0};

  // Early tiled stages give a partial sum the final type and attributes, which the device never applies to
  // it.
  const bool is_partial = op.is_read_by(0, "A_MULACC_B");
  const Value out = narrowed(is_partial ? op.output_as(0, sum_type, result) : op.output(0, result), covered);
  // The graph states how many rows of a convolution's tile hold results, but they need not be the first rows.
  if (flag(op, kOfConvolution)) op.overrule_stated_extents();
  // The device rectifies and scales a product as it copies it out. Once a pass has handed these attributes to
  // that copy, those that remain on the product mean nothing.
  const bool finishes = !is_partial && !op.has_run(kPassThatWiresProducts);
  const bool has_epilogue = finishes && (flag(op, kRelu) || is_quantising(sum_type, out.type));
  if (!has_epilogue && (out.type == sum_type || is_float(out.type)))
    return op.emit("matmul", std::move(inputs), {out.region}, transposes);
  const Value sum = computed(op, "matmul", std::move(inputs), sum_type, covered, transposes);
  if (has_epilogue) return finish_product(op, sum, extras.scales, out);
  emit_narrowing(op, sum, out);
}

Opcode product_row(std::string_view name, bool accumulates) {
  return {name,
          ir::Pipe::kCube,
          [=](Context& op) { lower_product(op, accumulates); },
          {kTransposed[0], kTransposed[1], kHasBias, kSplitInMemory, kRelu, kProductScale, kTf32Rounding,
           kScaleLayout[0], kScaleLayout[1], kOfConvolution,
           // What the operands themselves show, and how they lie in memory.
           "op_attr_is_mx", "op_attr_vector_quant_flag", "op_attr_matmul_nz_attr", "op_attr_act_m",
           "op_attr_act_k", "op_attr_act_n"},
          "matmul, with bias, MX scales, TF32 rounding, relu and output scales"};
}

}  // namespace

std::vector<Opcode> cube_opcodes() {
  return {product_row("A_MUL_B", false), product_row("A_MULACC_B", true)};
}

}  // namespace rows

void finish_product(Context& op, const Value& sum, const std::optional<Value>& scales, const Value& out) {
  const Extents extents = sum.extents();
  Value value = sum;
  if (rows::flag(op, rows::kRelu)) value = rows::computed(op, "relu", {value.region}, sum.type, extents);
  if (sum.type == out.type) return op.emit("copy", {value.region}, {out.region});
  if (rows::is_quantising(sum.type, out.type)) {
    if (const auto scale = rows::scale_of_product(op, scales, extents.back()))
      value = rows::computed(op, "multiply", {value.region, *scale}, DType::kF32, extents);
  }
  rows::emit_narrowing(op, value, out);
}

}  // namespace flowverify::pypto
