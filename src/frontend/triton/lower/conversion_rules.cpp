// Constants, and conversions from one type of number to another.

#include <algorithm>
#include <cmath>

#include "frontend/triton/lower/functions.h"
#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// Triton's language makes no dense tensor with different elements, so each may take a statement.
constexpr size_t kLongestDenseConstant = 4096;

Value constant_with_bits(Emitter& emit, DType type, int64_t bits) {
  if (!is_float(type)) return integer_constant(emit, type, bits);
  const double number = load_double(reinterpret_cast<const std::byte*>(&bits), type);
  if (!std::isnan(number)) return float_constant(type, number);
  // A literal would lose a NaN's payload, which a kernel may use as a flag.
  return reinterpreted(emit, integer_constant(emit, integer_type_like(type, true), bits), type);
}

void lower_constant(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const mlir::Type& type = context.result_type(operation);
  const mlir::Attribute* value = operation.attribute("value");
  expect_that(value != nullptr && is_number(type), "it needs a number for its attribute `value`");
  const std::vector<int64_t>& numbers = value->numbers;
  if (numbers.empty()) throw Unmodelled{"a constant that is written as " + value->text.substr(0, 40)};
  if (std::ranges::count(numbers, numbers[0]) == std::ssize(numbers))
    return context.define(operation, constant_with_bits(emit, type.element, numbers[0]));
  expect_that(std::ssize(numbers) == type.shape.product(), "it does not have one number for each element");
  if (numbers.size() > kLongestDenseConstant)
    throw Unmodelled{"a constant with this many different elements"};
  std::vector<ir::Operand> elements;
  elements.reserve(numbers.size());
  for (const int64_t bits : numbers)
    elements.emplace_back(full_tensor(emit, constant_with_bits(emit, type.element, bits), {1}));
  const ir::Region all = emit.compute("concatenate", std::move(elements), type.element);
  context.define(operation, tensor_value(emit, type, reframed(emit, all, type.shape), type.shape));
}

void lower_poison(Context& context, const mlir::Operation& operation) {
  context.define(operation, poison_value(context.emit, context.result_type(operation), "an undefined value"));
}

using NumberConversion = Value (*)(Emitter&, const Value&, DType);
using TypeTest = bool (*)(const mlir::Type&);

template <TypeTest IsSource, TypeTest IsResult, NumberConversion Convert>
void lower_conversion(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 1);
  const mlir::Type& type = context.result_type(operation);
  expect_that(IsSource(context.operand(operation, 0).type) && IsResult(type),
              "it cannot convert between its types");
  define_lanes(context, operation,
               [&](const std::vector<Value>& x) { return Convert(context.emit, x[0], type.element); });
}

template <bool HasSign>
Value integer_as_float(Emitter& emit, const Value& value, DType type) {
  if (value.type.element == DType::kBool)
    return to_float(emit, HasSign ? integers::resize(emit, value, DType::kI8) : value, type, Rounding::kNone);
  return to_float(emit, HasSign ? value : as_unsigned(emit, value), type, Rounding::kNone);
}

template <bool HasSign>
Value float_as_integer(Emitter& emit, const Value& value, DType type) {
  return float_to_integer(emit, value, type, HasSign, Rounding::kNone);
}

void lower_float_to_float(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 1);
  const mlir::Type& type = context.result_type(operation);
  expect_that(is_float_number(context.operand(operation, 0).type) && is_float_number(type),
              "it converts only between floats");
  if (operation.number("roundingmode").value_or(0) != 0)
    throw Unmodelled{operation.name + " with a rounding mode"};
  const Rounding rounding = operation.number("rounding") == 0 ? Rounding::kTrunc : Rounding::kNone;
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return to_float(context.emit, x[0], type.element, rounding);
  });
}

void lower_bitcast(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 1);
  const mlir::Type& from = context.operand(operation, 0).type;
  const mlir::Type& type = context.result_type(operation);
  const bool of_pointers = from.kind == mlir::Type::Kind::kPointer && type.kind == from.kind;
  expect_that(
      of_pointers || (is_number(from) && is_number(type) && bits_of(from.element) == bits_of(type.element) &&
                      is_truth(from) == is_truth(type)),
      "its types must be pointers, or numbers of one size");
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return of_pointers ? x[0] : reinterpreted(context.emit, x[0], type.element);
  });
}

}  // namespace

std::span<const Rule> conversion_rules() {
  constexpr auto kResize = lower_conversion<is_integer_number, is_integer_number, integers::resize>;
  constexpr auto kResizeUnsigned =
      lower_conversion<is_integer_number, is_integer_number, integers::resize_unsigned>;
  static constexpr Rule kRules[] = {
      {"arith.constant", lower_constant},
      {"ub.poison", lower_poison},
      {"arith.extsi", kResize},
      {"arith.trunci", kResize},
      {"arith.index_cast", kResize},
      {"arith.extui", kResizeUnsigned},
      {"arith.index_castui", kResizeUnsigned},
      {"arith.sitofp", lower_conversion<is_integer_number, is_float_number, integer_as_float<true>>},
      {"arith.uitofp", lower_conversion<is_integer_number, is_float_number, integer_as_float<false>>},
      {"arith.fptosi", lower_conversion<is_float_number, is_integer_number, float_as_integer<true>>},
      {"arith.fptoui", lower_conversion<is_float_number, is_integer_number, float_as_integer<false>>},
      {"arith.extf", lower_float_to_float},
      {"arith.truncf", lower_float_to_float},
      {"tt.fp_to_fp", lower_float_to_float},
      {"arith.bitcast", lower_bitcast},
      {"tt.bitcast", lower_bitcast},
  };
  return kRules;
}

}  // namespace flowverify::triton
