#include <cmath>
#include <utility>

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto::rows {
namespace {

constexpr std::string_view kBroadcastOperand = "op_attr_brc_operand";
constexpr std::string_view kBlockOperand = "brcb_idx";
constexpr std::string_view kReversed = "op_attr_reverseOperand";

// BRCB widens a column to a block of equal elements, so a shape does not always show what is broadcast.
std::vector<Value> binary_operands(Context& op) {
  std::vector<Value> values{input_with_axes(op, 0), input_with_axes(op, 1)};
  const int last = last_axis(values[0]);
  require_axes(op, values[1], last + 1);
  const std::vector<int64_t> named = op.integers(kBroadcastOperand).value_or(std::vector<int64_t>(last + 1));
  if (named.size() != last + 1) unsupported(op, std::string(kBroadcastOperand) + " of another length");
  for (int axis = 0; axis <= last; ++axis) {
    if (named[axis] < 0 || named[axis] > 2) unsupported_value(op, kBroadcastOperand, named[axis]);
    if (named[axis] > 0) values[named[axis] - 1].shape[axis] = 1;
  }
  const int64_t block = choice(op, kBlockOperand, 3);
  for (int index = 0; index < 2; ++index) {
    if (block == index + 1 || op.producer_of(index) == "BRCB") values[index].shape[last] = 1;
  }
  for (Value& value : values) {
    if (value.shape[last] == 1)
      value = narrowed(value, last, least(op, value.extents()[last], op.exprs().constant(1)));
  }
  return values;
}

Opcode unary_row(std::string_view name, std::string_view operation) {
  return vector_row(name, operation, [=](Context& op) {
    const Value x = op.input(0);
    op.emit(operation, {x.region}, {op.output(0, x.extents()).region});
  });
}

// The device rounds a quotient of floats to f32 before it takes the floor, and derives the remainder from
// that. So 1 // 0.1 is 10, where the exact quotient of those two floats gives 9.
void emit_binary(Context& op, std::string_view operation, std::vector<ir::Operand> inputs,
                 const ir::Region& out, const Extents& extents) {
  if (!is_float(op.output_type(0)) || (operation != "floor_divide" && operation != "remainder"))
    return op.emit(operation, std::move(inputs), {out});
  const DType type = op.output_type(0) == DType::kF64 ? DType::kF64 : DType::kF32;
  const Value quotient = computed(op, "divide", inputs, type, extents);
  if (operation == "floor_divide") return op.emit("floor", {quotient.region}, {out});
  const Value whole = computed(op, "floor", {quotient.region}, type, extents);
  const Value multiple = computed(op, "multiply", {whole.region, inputs[1]}, type, extents);
  op.emit("subtract", {inputs[0], multiple.region}, {out});
}

Opcode binary_row(std::string_view name, std::string_view operation, Leader leader = Leader::kFirstDynamic) {
  const auto lower = [=](Context& op) {
    const Aligned aligned = align(op, binary_operands(op), leader);
    emit_binary(op, operation, aligned.inputs, aligned.output(op), aligned.covered);
  };
  return vector_row(name, operation, lower, {kBroadcastOperand, kBlockOperand});
}

// The narrower operand is a column, perhaps widened to a block.
Opcode column_row(std::string_view name, std::string_view operation) {
  return vector_row(name, operation, [=](Context& op) {
    std::vector<Value> values = binary_operands(op);
    const int last = last_axis(values[0]);
    const int64_t excess = values[0].shape[last] - values[1].shape[last];
    if (excess != 0) values[excess > 0 ? 1 : 0].shape[last] = 1;
    const Aligned aligned = align(op, std::move(values), Leader::kFirst);
    op.emit(operation, aligned.inputs, {aligned.output(op)});
  });
}

// The type to which the generated code converts a scalar operand.
enum class ScalarType : uint8_t {
  kOfTensor,
  kOwn,   // the one that the attribute states, which stays 16 bits wide when the tensor is cast to f32
  kWide,  // none: the literal is used as an f32
};

ir::Number scalar_for(Context& op, const Value& tensor, ScalarType conversion) {
  const ir::Number number = scalar_of(op);
  if (conversion == ScalarType::kOfTensor) return retyped(number, tensor.type);
  if (!is_float(tensor.type)) {
    const bool whole = is_float(number.type) && number.literal == std::trunc(number.literal);
    return whole ? retyped(number, tensor.type) : number;
  }
  if (conversion == ScalarType::kOwn && is_float(number.type)) return number;
  return retyped(number, tensor.type == DType::kF64 ? DType::kF64 : DType::kF32);
}

struct ScalarForm {
  ScalarType type = ScalarType::kOfTensor;
  bool scalar_first = false;
};

Opcode scalar_row(std::string_view name, std::string_view operation, ScalarForm form = {}) {
  const auto lower = [=](Context& op) {
    const Value x = op.input(0);
    std::vector<ir::Operand> inputs{x.region, scalar_for(op, x, form.type)};
    if (form.scalar_first || flag(op, kReversed)) std::swap(inputs[0], inputs[1]);
    emit_binary(op, operation, std::move(inputs), op.output(0, x.extents()).region, x.extents());
  };
  return vector_row(name, operation, lower, {kScalar, kDynamicScalar, kReversed});
}

// The device compares a float with zero both ways and subtracts, so the sign of NaN is 0.
void lower_sign(Context& op) {
  const Value x = op.input(0);
  const ir::Region out = op.output(0, x.extents()).region;
  if (!is_float(x.type)) return op.emit("sign", {x.region}, {out});
  const ir::Number zero{.type = x.type};
  const Value above = computed(op, "greater", {x.region, zero}, DType::kI8, x.extents());
  const Value below = computed(op, "less", {x.region, zero}, DType::kI8, x.extents());
  op.emit("subtract", {above.region, below.region}, {out});
}

constexpr std::string_view kDecimals = "op_attr_decimals";

void lower_round(Context& op) {
  const Value x = op.input(0);
  const double decimals = integer_in(op, kDecimals, -308, 308);
  op.emit("round", {x.region}, {op.output(0, x.extents()).region}, {decimals});
}

// One slope for each index of the second axis, or one in all for a vector.
void lower_prelu(Context& op) {
  const Value x = input_with_axes(op, 0);
  const Value slopes = op.input(1);
  require_axes(op, slopes, 1);
  const int before = std::min(last_axis(x), 1);
  const Aligned aligned =
      align(op, {x, with_unit_axes(op, slopes, before, last_axis(x) - before)}, Leader::kFirst);
  op.emit("leaky_relu", aligned.inputs, {aligned.output(op)});
}

void lower_axpy(Context& op) {
  const std::vector<Value> values = binary_operands(op);
  const Aligned aligned = align(op, values, Leader::kFirst);
  const Value scaled = computed(op, "multiply", {aligned.inputs[1], retyped(scalar_of(op), values[1].type)},
                                is_float(values[0].type) ? DType::kF32 : values[0].type, aligned.covered);
  op.emit("add", {aligned.inputs[0], scaled.region}, {aligned.output(op)});
}

}  // namespace

std::vector<Opcode> elementwise_opcodes() {
  return {
      binary_row("ADD", "add", Leader::kFirst),
      binary_row("SUB", "subtract", Leader::kFirst),
      binary_row("MUL", "multiply", Leader::kFirst),
      binary_row("DIV", "divide", Leader::kFirst),
      binary_row("MAXIMUM", "maximum", Leader::kFirst),
      binary_row("MINIMUM", "minimum", Leader::kFirst),
      binary_row("EXPANDEXPDIF", "expdiff", Leader::kFirst),
      binary_row("FLOORDIV", "floor_divide", Leader::kFirst),
      binary_row("REM", "remainder"),
      binary_row("MOD", "fmod"),
      binary_row("POW", "power"),
      binary_row("ATAN2", "arctan2"),
      binary_row("HYPOT", "hypot"),
      binary_row("COPYSIGN", "copysign"),
      binary_row("GCD", "gcd"),
      binary_row("BITWISEAND", "bitwise_and"),
      binary_row("BITWISEOR", "bitwise_or"),
      binary_row("BITWISEXOR", "bitwise_xor"),
      binary_row("BITWISELEFTSHIFT", "left_shift"),
      binary_row("BITWISERIGHTSHIFT", "right_shift"),
      binary_row("LOGICALAND", "logical_and"),
      binary_row("S_ADD", "add"),
      binary_row("S_SUB", "subtract"),
      binary_row("S_MUL", "multiply"),
      binary_row("S_DIV", "divide"),
      binary_row("S_MAX", "maximum"),
      binary_row("S_MIN", "minimum"),
      column_row("ADD_BRC", "add"),
      column_row("SUB_BRC", "subtract"),
      column_row("MUL_BRC", "multiply"),
      column_row("DIV_BRC", "divide"),
      column_row("MAX_BRC", "maximum"),
      column_row("MIN_BRC", "minimum"),
      column_row("GCD_BRC", "gcd"),
      scalar_row("ADDS", "add"),
      scalar_row("SUBS", "subtract"),
      scalar_row("MULS", "multiply"),
      scalar_row("DIVS", "divide"),
      scalar_row("MAXS", "maximum"),
      scalar_row("MINS", "minimum"),
      scalar_row("FLOORDIVS", "floor_divide", {ScalarType::kWide}),
      scalar_row("REMS", "remainder", {ScalarType::kOwn}),
      scalar_row("REMRS", "remainder", {ScalarType::kOwn, true}),
      scalar_row("MODS", "fmod"),
      scalar_row("POWS", "power", {ScalarType::kWide}),
      scalar_row("LReLU", "leaky_relu"),
      scalar_row("GCDS", "gcd"),
      scalar_row("BITWISEANDS", "bitwise_and"),
      scalar_row("BITWISEORS", "bitwise_or"),
      scalar_row("BITWISEXORS", "bitwise_xor"),
      scalar_row("BITWISELEFTSHIFTS", "left_shift"),
      scalar_row("BITWISERIGHTSHIFTS", "right_shift"),
      scalar_row("SBITWISELEFTSHIFT", "left_shift", {.scalar_first = true}),
      scalar_row("SBITWISERIGHTSHIFT", "right_shift", {.scalar_first = true}),
      scalar_row("S_ADDS", "add"),
      scalar_row("S_SUBS", "subtract"),
      scalar_row("S_MULS", "multiply"),
      scalar_row("S_DIVS", "divide"),
      scalar_row("S_MAXS", "maximum"),
      scalar_row("S_MINS", "minimum"),
      vector_row("PRELU", "leaky_relu", lower_prelu, {kAxis}),
      vector_row("AXPY", "multiply, add", lower_axpy, {kScalar, kBroadcastOperand, kBlockOperand}),
      vector_row("ROUND", "round", lower_round, {kDecimals, kScalar}),
      unary_row("NEG", "negative"),
      unary_row("ABS", "abs"),
      vector_row("SIGN", "sign, with 0 for NaN", lower_sign),
      unary_row("RELU", "relu"),
      unary_row("FLOOR", "floor"),
      unary_row("CEIL", "ceil"),
      unary_row("TRUNC", "trunc"),
      unary_row("RECIPROCAL", "reciprocal"),
      unary_row("SQRT", "sqrt"),
      unary_row("RSQRT", "rsqrt"),
      unary_row("EXP", "exp"),
      unary_row("EXP2", "exp2"),
      unary_row("EXPM1", "expm1"),
      unary_row("LN", "log"),
      unary_row("Log1p", "log1p"),
      unary_row("ERF", "erf"),
      unary_row("ERFC", "erfc"),
      unary_row("SIN", "sin"),
      unary_row("COS", "cos"),
      unary_row("TAN", "tan"),
      unary_row("ASIN", "arcsin"),
      unary_row("ACOS", "arccos"),
      unary_row("ATAN", "arctan"),
      unary_row("SINH", "sinh"),
      unary_row("COSH", "cosh"),
      unary_row("TANH", "tanh"),
      unary_row("ASINH", "arcsinh"),
      unary_row("ACOSH", "arccosh"),
      unary_row("ATANH", "arctanh"),
      unary_row("BITWISENOT", "invert"),
      unary_row("LOGICALNOT", "logical_not"),
      unary_row("ISNAN", "isnan"),
      unary_row("ISFINITE", "isfinite"),
      unary_row("SIGNBIT", "signbit"),
  };
}

}  // namespace flowverify::pypto::rows
