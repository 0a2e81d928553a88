#include <utility>

#include "frontend/pypto/lower/opcodes/row_helpers.h"
#include "kernels/microscaling.h"

namespace flowverify::pypto::rows {
namespace {

constexpr std::string_view kCastMode = "op_attr_mode";
constexpr std::string_view kWraps = "op_attr_satmode";
constexpr std::string_view kMxRoundsDown = "op_attr_mx_quant_mode";
constexpr std::string_view kMxAxis = "op_attr_mx_quant_axis";
constexpr std::string_view kMxMergesRows = "op_attr_mx_quant_performance_mode";

// The device falls back on its usual rounding where it lacks the one asked for.
Rounding device_rounding(Context& op, DType from, DType to) {
  const auto asked = static_cast<Rounding>(choice(op, kCastMode, static_cast<int>(Rounding::kOdd) + 1));
  const bool lacks_odd = asked == Rounding::kOdd && (from != DType::kF32 || to != DType::kF16);
  return lacks_odd || to == DType::kHiF8 ? Rounding::kNone : asked;
}

void lower_cast(Context& op) {
  constexpr std::string_view kToWhole[] = {"copy", "round", "round_away", "floor", "ceil", "trunc"};
  const Value x = op.input(0);
  const Value out = op.output(0, x.extents());
  const auto rounding = static_cast<int>(device_rounding(op, x.type, out.type));
  // A float that overflows becomes an infinity in either mode.
  const double saturates = choice(op, kWraps, 2, 1) == 0 && is_integer(out.type) ? 1 : 0;
  if (x.type == DType::kF32 && out.type == DType::kF32)
    return op.emit(kToWhole[rounding], {x.region}, {out.region});
  op.emit("cast", {x.region}, {out.region}, {static_cast<double>(rounding), saturates});
}

void lower_bytes(Context& op) {
  const Value x = input_with_axes(op, 0);
  const int from = bits_of(x.type);
  const int to = bits_of(op.output_type(0));
  const ir::ExprId count = per(op, times(op, x.extents().back(), from), to);
  const Value whole = narrowed(x, last_axis(x), per(op, times(op, count, to), from));
  op.emit("bitcast", {whole.region}, {op.output(0, with_last(x.extents(), count)).region});
}

// It takes a tensor, then a scale and perhaps an offset for each of its rows.
Opcode scaling_row(std::string_view name, std::string_view operation, int inputs) {
  const auto lower = [=](Context& op) {
    std::vector<Value> values{input_with_axes(op, 0)};
    const int last = last_axis(values[0]);
    if (axis_of(op, kAxis, values[0]) != last) unsupported_value(op, kAxis, *op.integer(kAxis));
    for (int i = 1; i < inputs; ++i) {
      const Value parameter = op.input(i);
      values.push_back(with_unit_axes(op, parameter, 0, last - last_axis(parameter)));
    }
    const Aligned aligned = align(op, std::move(values), Leader::kFirst);
    op.emit(operation, aligned.inputs, {aligned.output(op)});
  };
  return vector_row(name, operation, lower, {kAxis});
}

// [..., blocks, columns] becomes [..., blocks / 2, columns * 2], with the scales of two blocks side by side.
void emit_paired_scales(Context& op, const Value& scales) {
  Extents extents = scales.extents();
  const int rows = last_axis(scales) - 1;
  const ir::ExprId columns = extents.back();
  const ir::ExprId pairs = per(op, extents[rows], 2);
  extents[rows] = pairs;
  const Value out = op.output(1, with_last(extents, times(op, columns, 2)));
  const Value side_by_side = op.reshaped(narrowed(scales, rows, times(op, pairs, 2)), out.extents());
  op.emit("interleave",
          {every(op, side_by_side, 0, 1, columns).region,
           starting_at(op, side_by_side, columns, 1, columns).region},
          {out.region});
}

void lower_quantize_mx(Context& op) {
  const Value x = input_with_axes(op, 0);
  const int axis = axis_of(op, kMxAxis, x);
  if (axis < last_axis(x) - 1) unsupported_value(op, kMxAxis, axis);
  const double rounds_up = 1 - integer_in(op, kMxRoundsDown, 0, 1);
  Extents blocks = x.extents();
  blocks[axis] = per_up(op, blocks[axis], kernels::kMxBlock);
  const Value scales = op.temporary(DType::kE8M0, blocks);
  op.emit("quantize_mx", {x.region}, {op.output(0, x.extents()).region, scales.region},
          {static_cast<double>(axis), rounds_up});
  if (axis != last_axis(x)) return emit_paired_scales(op, scales);
  if (flag(op, kMxMergesRows) && axis > 0) {
    blocks[axis - 1] = op.exprs().binary(ir::ExprKind::kMul, blocks[axis - 1], blocks[axis]);
    blocks.pop_back();
  }
  op.emit("reshape", {scales.region}, {op.output(1, blocks).region});
}

}  // namespace

std::vector<Opcode> format_opcodes() {
  return {
      vector_row("CAST", "cast; from f32 to f32 it rounds to whole numbers", lower_cast, {kCastMode, kWraps}),
      vector_row("PACK", "bitcast", lower_bytes),
      vector_row("UNPACK", "bitcast", lower_bytes),
      scaling_row("QUANTIZE_SYM", "quantize", 2),
      scaling_row("QUANTIZE_ASYM", "quantize", 3),
      scaling_row("DEQUANTIZE", "dequantize", 3),
      vector_row("QUANT_MX", "quantize_mx", lower_quantize_mx, {kMxRoundsDown, kMxAxis, kMxMergesRows}),
  };
}

}  // namespace flowverify::pypto::rows
