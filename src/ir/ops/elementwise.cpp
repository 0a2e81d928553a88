#include "kernels/elementwise.h"

#include <cmath>

#include "ir/address_space.h"
#include "ir/ops/families.h"
#include "ir/ops/rules.h"
#include "ir/ops/undefined.h"
#include "kernels/special.h"

namespace flowverify::ir {
namespace {

using kernels::Binary;
using kernels::Unary;

// The type of a result, when none is given.
enum class Gives : uint8_t {
  kSame,
  kFloat,  // f32 for integers
  kBits,   // the same, which is no float
  kBool,
};

void infer_elementwise(Gives gives, Inputs inputs, OutputType& output) {
  for (const TensorType& input : inputs) {
    if (gives == Gives::kBits && is_float(input.type)) require_integers(input.type, "the operands");
  }
  give_broadcast(output, inputs);
  if (output.type) return;
  const DType common = common_type(inputs);
  output.type = gives == Gives::kBool                         ? DType::kBool
                : gives == Gives::kFloat && !is_float(common) ? DType::kF32
                                                              : common;
}

template <Gives Result>
void infer_as(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  infer_elementwise(Result, inputs, outputs[0]);
}

Operation elementwise_row(std::string_view name, std::string_view summary, std::vector<InputInfo> inputs,
                          decltype(Operation::infer) infer, decltype(Operation::run) run) {
  const int count = inputs.size();
  return {.name = name,
          .summary = summary,
          .inputs = std::move(inputs),
          .min_inputs = count,
          .max_inputs = count,
          .infer = infer,
          .run = run,
          .spread = spread_elementwise,
          .may_alias = 0b11};
}

template <Unary Function, Gives Result>
Operation unary_row(std::string_view name, std::string_view summary) {
  return elementwise_row(name, summary, {{"x"}}, infer_as<Result>, [](const Operands& op) -> Outcome {
    kernels::unary(Function, op.inputs[0], op.outputs[0]);
    return {};
  });
}

template <Binary Function, Gives Result>
Operation binary_row(std::string_view name, std::string_view summary) {
  return elementwise_row(name, summary, {{"a"}, {"b"}}, infer_as<Result>, [](const Operands& op) -> Outcome {
    kernels::binary(Function, op.inputs[0], op.inputs[1], op.outputs[0]);
    return {};
  });
}

template <Binary Function>
Operation atomic_row(std::string_view name, std::string_view summary, Commutes kind) {
  Operation row = binary_row<Function, Gives::kSame>(name, summary);
  row.atomic = kind;
  return row;
}

template <Binary Function, Gives Result>
Operation division_row(std::string_view name, std::string_view summary) {
  Operation row = binary_row<Function, Result>(name, summary);
  row.find_undefined = find_zero_divisor;
  return row;
}

// An operand that was written and has the deciding value settles the result, whatever the other holds.
template <Binary Function>
Operation deciding_row(std::string_view name, std::string_view summary) {
  Operation row = binary_row<Function, Gives::kBool>(name, summary);
  row.spread = [](const Operands& values, const Operands& marks) {
    // The output's marks may be those of an input, so they are written last.
    const Tensor open = uninitialized_tensor(DType::kBool, marks.outputs[0].shape);
    kernels::fill_int(open.view, 1);
    for (size_t i = 0; i < values.inputs.size(); ++i) {
      const Tensor own = uninitialized_tensor(DType::kBool, values.inputs[i].shape);
      kernels::unary(Unary::kLogicalNot, values.inputs[i], own.view);
      if (Function == Binary::kLogicalAnd) kernels::unary(Unary::kLogicalNot, own.view, own.view);
      add_marks(marks.inputs[i], own.view);
      kernels::binary(Binary::kLogicalAnd, open.view, own.view, open.view);
    }
    spread_elementwise(values, marks);
    kernels::binary(Binary::kLogicalAnd, marks.outputs[0], open.view, marks.outputs[0]);
  };
  return row;
}

template <kernels::Special Function>
Operation special_row(std::string_view name, std::string_view summary) {
  return elementwise_row(name, summary, {{"x"}}, infer_as<Gives::kFloat>, [](const Operands& op) -> Outcome {
    kernels::special(Function, op.inputs[0], op.outputs[0]);
    return {};
  });
}

Outcome run_fma(const Operands& op) {
  kernels::fused_multiply_add(op.inputs[0], op.inputs[1], op.inputs[2], op.outputs[0]);
  return {};
}

// For a result that depends on how many bits the operands have.
void infer_of_one_width(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  require_integers(inputs[0].type, "the operands");
  require_type(inputs.back().type, inputs[0].type);
  give_broadcast(outputs[0], inputs);
  give(outputs[0], inputs[0].type, given_shape(outputs[0]));
}

Outcome run_multiply_high(const Operands& op) {
  kernels::multiply_high(op.inputs[0], op.inputs[1], op.outputs[0]);
  return {};
}

template <kernels::BitCount What>
Operation bit_count_row(std::string_view name, std::string_view summary) {
  return elementwise_row(name, summary, {{"x"}}, infer_of_one_width, [](const Operands& op) -> Outcome {
    kernels::count_bits(What, op.inputs[0], op.outputs[0]);
    return {};
  });
}

Operation byte_offsets_row() {
  return {
      .name = "byte_offsets",
      .summary =
          "offsets * 2^shift, as i64. An offset that is not the exact one has wrapped round, so it also "
          "gets 2^58, by which an access through a pointer can tell",
      .inputs = {{"offsets", Role::kIndex}, {"exact", Role::kIndex}},
      .max_inputs = 2,
      .attributes = {int_attribute("shift", 0)},
      .infer =
          [](Inputs inputs, const Attributes& attributes, Outputs outputs) {
            checked_int(attributes[0], "shift", 0, 63);
            for (const TensorType& input : inputs) require_integers(input.type, "offsets");
            give_broadcast(outputs[0], inputs);
            give(outputs[0], DType::kI64, given_shape(outputs[0]));
          },
      .run = [](const Operands& op) -> Outcome {
        kernels::byte_offsets(op.inputs[0], op.inputs.size() > 1 ? &op.inputs[1] : nullptr,
                              static_cast<int>(op.attributes[0]), kWrappedMark, op.outputs[0]);
        return {};
      },
      .spread = spread_elementwise,
  };
}

void infer_round(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  checked_int(attributes[0], "decimals", -308, 308);
  infer_elementwise(Gives::kSame, inputs, outputs[0]);
}

Outcome run_round(const Operands& op) {
  const View& x = op.inputs[0];
  const double decimals = op.attributes[0];
  if (decimals == 0 || (decimals > 0 && !is_float(x.type))) {
    kernels::unary(Unary::kRint, x, op.outputs[0]);
    return {};
  }
  const bool narrow = is_float(x.type) && x.type != DType::kF64 && std::abs(decimals) <= 38;
  const DType working = narrow ? DType::kF32 : DType::kF64;
  const Tensor power = uninitialized_tensor(working, {});
  const Tensor shifted = uninitialized_tensor(working, x.shape);
  const Tensor finite = uninitialized_tensor(DType::kBool, x.shape);
  kernels::fill(power.view, std::pow(10.0, std::abs(decimals)));
  kernels::binary(decimals > 0 ? Binary::kMul : Binary::kDiv, x, power.view, shifted.view);
  kernels::unary(Unary::kIsFinite, shifted.view, finite.view);
  kernels::unary(Unary::kRint, shifted.view, shifted.view);
  kernels::binary(decimals > 0 ? Binary::kDiv : Binary::kMul, shifted.view, power.view, shifted.view);
  // What overflowed had no digits that far down.
  kernels::where(finite.view, shifted.view, x, op.outputs[0]);
  return {};
}

Operation round_row() {
  Operation row = elementwise_row("round", "to the nearest multiple of 10^-decimals, ties to even", {{"x"}},
                                  infer_round, run_round);
  row.attributes = {int_attribute("decimals", 0)};
  return row;
}

Outcome run_clip(const Operands& op) {
  kernels::binary(Binary::kMax, op.inputs[0], op.inputs[1], op.outputs[0]);
  kernels::binary(Binary::kMin, op.outputs[0], op.inputs[2], op.outputs[0]);
  return {};
}

Operation clip_row() {
  Operation row = elementwise_row("clip", "minimum(maximum(x, low), high)", {{"x"}, {"low"}, {"high"}},
                                  infer_as<Gives::kSame>, run_clip);
  row.may_alias = 0b1;
  return row;
}

Operation where_row() {
  return {
      .name = "where",
      .summary = "a where the condition is not zero, and b elsewhere",
      .inputs = {{"condition", Role::kCondition}, {"a"}, {"b"}},
      .min_inputs = 3,
      .max_inputs = 3,
      .infer =
          [](Inputs inputs, const Attributes&, Outputs outputs) {
            give_broadcast(outputs[0], inputs);
            if (!outputs[0].type) outputs[0].type = common_type(inputs.subspan(1));
          },
      .run = [](const Operands& op) -> Outcome {
        kernels::where(op.inputs[0], op.inputs[1], op.inputs[2], op.outputs[0]);
        return {};
      },
      .spread =
          [](const Operands& values, const Operands& marks) {
            kernels::where(values.inputs[0], marks.inputs[1], marks.inputs[2], marks.outputs[0]);
            add_marks(marks.inputs[0], marks.outputs[0]);
          },
      .may_alias = 0b110,
  };
}

}  // namespace

std::vector<Operation> arithmetic_operations() {
  using enum Gives;
  return {
      binary_row<Binary::kAdd, kSame>("add", "a + b"),
      binary_row<Binary::kSub, kSame>("subtract", "a - b"),
      binary_row<Binary::kMul, kSame>("multiply", "a * b"),
      elementwise_row("fma", "a * b + c, rounded once", {{"a"}, {"b"}, {"c"}}, infer_as<kFloat>, run_fma),
      elementwise_row("multiply_high", "the upper half of the product of two integers of one type",
                      {{"a"}, {"b"}}, infer_of_one_width, run_multiply_high),
      division_row<Binary::kDiv, kFloat>("divide", "a / b"),
      division_row<Binary::kFloorDiv, kSame>("floor_divide", "a / b, rounded down"),
      division_row<Binary::kRemainder, kSame>("remainder", "the remainder that has the sign of b"),
      division_row<Binary::kFmod, kSame>("fmod", "the remainder that has the sign of a"),
      binary_row<Binary::kPow, kSame>("power", "a to the power of b"),
      binary_row<Binary::kMax, kSame>("maximum", "the larger, or NaN if either is"),
      binary_row<Binary::kMin, kSame>("minimum", "the smaller, or NaN if either is"),
      binary_row<Binary::kFmax, kSame>("fmax", "the larger, or the other if one is NaN"),
      binary_row<Binary::kFmin, kSame>("fmin", "the smaller, or the other if one is NaN"),
      atomic_row<Binary::kAdd>(
          "atomic_add", "a + b; as `t[s] = atomic_add(t[s], b)`, two of them do not race", Commutes::kAdd),
      atomic_row<Binary::kMax>("atomic_max", "maximum(a, b), likewise", Commutes::kMaximum),
      atomic_row<Binary::kMin>("atomic_min", "minimum(a, b), likewise", Commutes::kMinimum),
      binary_row<Binary::kCopySign, kFloat>("copysign", "a with the sign of b"),
      binary_row<Binary::kPrelu, kSame>("leaky_relu", "a if it is positive, else a * b"),
      binary_row<Binary::kAtan2, kFloat>("arctan2", "the angle of the point (b, a)"),
      binary_row<Binary::kHypot, kFloat>("hypot", "sqrt(a * a + b * b)"),
      binary_row<Binary::kExpDiff, kFloat>("expdiff", "exp(a - b), rounded once"),
      binary_row<Binary::kGcd, kBits>("gcd", "the greatest common divisor"),
      binary_row<Binary::kBitAnd, kBits>("bitwise_and", "the bits set in both"),
      binary_row<Binary::kBitOr, kBits>("bitwise_or", "the bits set in either"),
      binary_row<Binary::kBitXor, kBits>("bitwise_xor", "the bits set in just one"),
      binary_row<Binary::kShiftLeft, kBits>("left_shift", "a shifted left by b bits"),
      binary_row<Binary::kShiftRight, kBits>("right_shift", "a shifted right by b bits, keeping its sign"),
      unary_row<Unary::kBitNot, kBits>("invert", "every bit flipped"),
      bit_count_row<kernels::BitCount::kOnes>("count_ones", "how many bits are set"),
      bit_count_row<kernels::BitCount::kLeadingZeros>("leading_zeros",
                                                      "how many bits lie above the highest that is set"),
      bit_count_row<kernels::BitCount::kTrailingZeros>("trailing_zeros",
                                                       "how many bits lie below the lowest that is set"),
      byte_offsets_row(),
      unary_row<Unary::kNeg, kSame>("negative", "-x"),
      unary_row<Unary::kAbs, kSame>("abs", "the magnitude"),
      unary_row<Unary::kSign, kSame>("sign", "-1, 0 or 1"),
      unary_row<Unary::kRelu, kSame>("relu", "maximum(x, 0)"),
      clip_row(),
      unary_row<Unary::kFloor, kSame>("floor", "rounded down"),
      unary_row<Unary::kCeil, kSame>("ceil", "rounded up"),
      unary_row<Unary::kTrunc, kSame>("trunc", "rounded toward zero"),
      round_row(),
      unary_row<Unary::kRound, kSame>("round_away", "to the nearest whole number, ties away from zero"),
      unary_row<Unary::kReciprocal, kFloat>("reciprocal", "1 / x"),
      unary_row<Unary::kSqrt, kFloat>("sqrt", "the square root"),
      unary_row<Unary::kRsqrt, kFloat>("rsqrt", "1 / sqrt(x)"),
      special_row<kernels::Special::kCbrt>("cbrt", "the cube root"),
      unary_row<Unary::kExp, kFloat>("exp", "e to the power of x"),
      unary_row<Unary::kExp2, kFloat>("exp2", "2 to the power of x"),
      unary_row<Unary::kExpm1, kFloat>("expm1", "exp(x) - 1"),
      unary_row<Unary::kLog, kFloat>("log", "the natural logarithm"),
      unary_row<Unary::kLog2, kFloat>("log2", "the logarithm to base 2"),
      unary_row<Unary::kLog10, kFloat>("log10", "the logarithm to base 10"),
      unary_row<Unary::kLog1p, kFloat>("log1p", "log(1 + x)"),
      unary_row<Unary::kSigmoid, kFloat>("sigmoid", "1 / (1 + exp(-x))"),
      unary_row<Unary::kErf, kFloat>("erf", "the error function"),
      unary_row<Unary::kErfc, kFloat>("erfc", "1 - erf(x)"),
      special_row<kernels::Special::kGamma>("gamma", "the gamma function"),
      special_row<kernels::Special::kLogGamma>("lgamma", "log(abs(gamma(x)))"),
      unary_row<Unary::kSin, kFloat>("sin", "the sine"),
      unary_row<Unary::kCos, kFloat>("cos", "the cosine"),
      unary_row<Unary::kTan, kFloat>("tan", "the tangent"),
      unary_row<Unary::kAsin, kFloat>("arcsin", "the inverse of sin"),
      unary_row<Unary::kAcos, kFloat>("arccos", "the inverse of cos"),
      unary_row<Unary::kAtan, kFloat>("arctan", "the inverse of tan"),
      unary_row<Unary::kSinh, kFloat>("sinh", "the hyperbolic sine"),
      unary_row<Unary::kCosh, kFloat>("cosh", "the hyperbolic cosine"),
      unary_row<Unary::kTanh, kFloat>("tanh", "the hyperbolic tangent"),
      unary_row<Unary::kAsinh, kFloat>("arcsinh", "the inverse of sinh"),
      unary_row<Unary::kAcosh, kFloat>("arccosh", "the inverse of cosh"),
      unary_row<Unary::kAtanh, kFloat>("arctanh", "the inverse of tanh"),
  };
}

std::vector<Operation> logic_operations() {
  constexpr Gives kBool = Gives::kBool;
  return {
      binary_row<Binary::kEqual, kBool>("equal", "a == b"),
      binary_row<Binary::kNotEqual, kBool>("not_equal", "a != b"),
      binary_row<Binary::kLess, kBool>("less", "a < b"),
      binary_row<Binary::kLessEqual, kBool>("less_equal", "a <= b"),
      binary_row<Binary::kGreater, kBool>("greater", "a > b"),
      binary_row<Binary::kGreaterEqual, kBool>("greater_equal", "a >= b"),
      deciding_row<Binary::kLogicalAnd>("logical_and", "whether neither is zero"),
      deciding_row<Binary::kLogicalOr>("logical_or", "whether either is not zero"),
      binary_row<Binary::kLogicalXor, kBool>("logical_xor", "whether just one is not zero"),
      unary_row<Unary::kLogicalNot, kBool>("logical_not", "whether x is zero"),
      unary_row<Unary::kIsNan, kBool>("isnan", "whether x is NaN"),
      unary_row<Unary::kIsInf, kBool>("isinf", "whether x is an infinity"),
      unary_row<Unary::kIsFinite, kBool>("isfinite", "whether x is neither NaN nor an infinity"),
      unary_row<Unary::kSignBit, kBool>("signbit", "whether the sign bit is set"),
      where_row(),
  };
}

}  // namespace flowverify::ir
