#include "frontend/fv/lower/operators.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/scalars.h"

namespace flowverify::fv {
namespace {

using enum ir::ExprKind;

struct OperatorRow {
  std::string_view symbol;
  std::string_view operation;
  ir::ExprKind on_scalars = kConstant;  // if it has no scalar form
  std::string_view on_bools = {};       // where that differs
  bool swapped = false;
};

constexpr auto kOperators = std::to_array<OperatorRow>({
    {"+", "add", kAdd},
    {"-", "subtract", kSub},
    {"*", "multiply", kMul},
    {"/", "divide", kFloorDiv},
    {"//", "floor_divide", kFloorDiv},
    {"%", "remainder", kMod},
    {"**", "power"},
    {"@", "matmul"},
    {"min", "minimum", kMin},
    {"max", "maximum", kMax},
    {"==", "equal", kEqual},
    {"!=", "not_equal", kNotEqual},
    {"<", "less", kLess},
    {"<=", "less_equal", kLessEqual},
    {">", "greater", kLess, {}, true},
    {">=", "greater_equal", kLessEqual, {}, true},
    {"and", "logical_and", kAnd},
    {"or", "logical_or", kOr},
    {"&", "bitwise_and", kBitAnd, "logical_and"},
    {"|", "bitwise_or", kBitOr, "logical_or"},
    {"^", "bitwise_xor", kBitXor, "not_equal"},
    {"<<", "left_shift", kShiftLeft},
    {">>", "right_shift", kShiftRight},
});

std::optional<DType> element_type(const Value& value) {
  if (const auto* box = value.as<Box>()) return box->type;
  if (const auto* scalar = value.as<Scalar>()) return scalar->type.value_or(DType::kI64);
  if (const auto* number = value.as<ir::Number>()) return number->type;
  return value.as<Real>() ? std::optional(DType::kF64) : std::nullopt;
}

// By squaring, so that overflow is noticed as in any other scalar arithmetic.
Scalar scalar_power(Emitter& emitter, Scalar base, int64_t exponent) {
  Scalar result{emitter.constant(1), base.type};
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = combine(emitter, kMul, result, base);
    if (exponent > 1) base = combine(emitter, kMul, base, base);
  }
  return result;
}

}  // namespace

Value binary_operator(Emitter& emitter, std::string_view symbol, const Value& a, const Value& b,
                      const Destination* destination) {
  const OperatorRow& row = *std::find_if(kOperators.begin(), kOperators.end(),
                                         [&](const OperatorRow& one) { return one.symbol == symbol; });
  if (symbol == "@" && is_scalar(emitter, b))
    refuse("'@' names a peer only in put, get, signal and the atomics");
  if (is_scalar(emitter, a) && is_scalar(emitter, b)) {
    const Scalar left = as_scalar(emitter, a);
    const Scalar right = as_scalar(emitter, b);
    if (symbol == "/") {
      Scalar quotient = combine(emitter, kFloorDiv, left, right);
      quotient.rounded = emitter.known(emitter.binary(kMod, left.expr, right.expr)) != 0;
      return quotient;
    }
    if (row.on_scalars != kConstant) {
      return combine(emitter, row.on_scalars, row.swapped ? right : left, row.swapped ? left : right);
    }
    if (const auto exponent = emitter.known(right.expr); exponent && symbol == "**") {
      if (*exponent >= 0) return scalar_power(emitter, left, *exponent);
      return apply(emitter, application_of("power", {a, Real{static_cast<double>(*exponent)}}));
    }
  }
  const auto both = [&](auto test) {
    return element_type(a) && element_type(b) && test(*element_type(a)) && test(*element_type(b));
  };
  for (const auto& [one, other] : {std::tie(a, b), std::tie(b, a)}) {
    if (one.as<Scalar>() && one.as<Scalar>()->rounded && element_type(other) &&
        is_float(*element_type(other))) {
      refuse(
          "this meets a float after '/' has rounded it down; write 1.0 / n for a fraction, or // if rounding "
          "is meant");
    }
  }
  std::string_view operation = row.operation;
  if (!row.on_bools.empty() && both([](DType type) { return type == DType::kBool; }))
    operation = row.on_bools;
  if (symbol == "/" && both([](DType type) { return !is_float(type); })) operation = "floor_divide";
  return apply(emitter, application_of(operation, {a, b}), destination);
}

Value unary_operator(Emitter& emitter, std::string_view symbol, const Value& a,
                     const Destination* destination) {
  if (symbol == "+") return a;
  const bool negates_truth = symbol == "!" || (symbol == "~" && element_type(a) == DType::kBool);
  if (is_scalar(emitter, a)) {
    const Scalar scalar = as_scalar(emitter, a);
    if (negates_truth) return Scalar{emitter.make({kNot, scalar.expr}), DType::kBool};
    return combine(emitter, kSub, {emitter.constant(symbol == "~" ? -1 : 0)}, scalar);
  }
  if (const auto* real = a.as<Real>(); real && symbol == "-") return Real{-real->value};
  const std::string_view operation = negates_truth ? "logical_not" : symbol == "~" ? "invert" : "negative";
  return apply(emitter, application_of(operation, {a}), destination);
}

std::string_view symbol_of(ir::ExprKind kind) {
  const auto* row = std::find_if(kOperators.begin(), kOperators.end(),
                                 [&](const OperatorRow& one) { return one.on_scalars == kind; });
  return row == kOperators.end() ? "" : row->symbol;
}

}  // namespace flowverify::fv
