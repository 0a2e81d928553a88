// The operations of `arith` on integers, and its `select`.

#include <array>

#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// How a function takes operands of i1. Most need them as wider integers, in which true is -1 or 1.
enum class Truths : uint8_t { kAsTheyAre, kSigned, kUnsigned };

void expect_two_integers(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 2);
  const mlir::Type& type = context.operand(operation, 0).type;
  expect_that(is_integer_number(type) && context.operand(operation, 1).type == type,
              "its operands must be integers of one type");
}

Value on_any_width(Emitter& emit, integers::Binary function, Truths truths, const Value& a, const Value& b) {
  if (a.type.element != DType::kBool || truths == Truths::kAsTheyAre) return function(emit, a, b);
  const auto widen = truths == Truths::kSigned ? integers::resize : integers::resize_unsigned;
  const Value first = widen(emit, a, DType::kI8);
  return integers::resize(emit, function(emit, first, widen(emit, b, DType::kI8)), DType::kBool);
}

template <integers::Binary Function, Truths AsTruths = Truths::kSigned>
void lower_integer_binary(Context& context, const mlir::Operation& operation) {
  expect_two_integers(context, operation);
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return on_any_width(context.emit, Function, AsTruths, x[0], x[1]);
  });
}

void lower_cmpi(Context& context, const mlir::Operation& operation) {
  using namespace integers;  // NOLINT(google-build-using-namespace)
  struct Predicate {
    Binary function;
    Truths truths;
    bool is_swapped = false;
  };
  static constexpr std::array<Predicate, 10> kPredicates{{
      {equal, Truths::kAsTheyAre},
      {not_equal, Truths::kAsTheyAre},
      {less, Truths::kSigned},
      {less_equal, Truths::kSigned},
      {less, Truths::kSigned, true},
      {less_equal, Truths::kSigned, true},
      {less_unsigned, Truths::kUnsigned},
      {less_equal_unsigned, Truths::kUnsigned},
      {less_unsigned, Truths::kUnsigned, true},
      {less_equal_unsigned, Truths::kUnsigned, true},
  }};
  expect_two_integers(context, operation);
  const int64_t number = required_number(operation, "predicate");
  expect_that(number >= 0 && number < std::ssize(kPredicates), "its predicate is unknown");
  const Predicate& predicate = kPredicates[number];
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    const size_t first = predicate.is_swapped ? 1 : 0;
    return on_any_width(context.emit, predicate.function, predicate.truths, x[first], x[1 - first]);
  });
}

void lower_select(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 3);
  expect_that(is_truth(context.operand(operation, 0).type), "its condition must be of bools");
  const mlir::Type& type = context.result_type(operation);
  expect_that(context.operand(operation, 1).type == type && context.operand(operation, 2).type == type,
              "its sides must have the type of its result");
  define_lanes(context, operation,
               [&](const std::vector<Value>& x) { return selected(context.emit, x[0], x[1], x[2]); });
}

// The quotient that is rounded toward zero, moved by `Direction` if the true one lies that way.
template <int Direction>
Value rounded_quotient(Emitter& emit, const Value& a, const Value& b) {
  const DType type = a.type.element;
  const Value zero = integer_constant(emit, type, 0);
  const Value is_inexact = integers::not_equal(emit, integers::remainder(emit, a, b), zero);
  const Value is_negative = integers::less(emit, integers::bit_xor(emit, a, b), zero);
  const Value moves = integers::bit_and(
      emit, is_inexact, Direction < 0 ? is_negative : integers::logical_not(emit, is_negative));
  const Value step = selected(emit, moves, integer_constant(emit, type, Direction), zero);
  return integers::add(emit, integers::divide(emit, a, b), step);
}

Value unsigned_quotient_rounded_up(Emitter& emit, const Value& a, const Value& b) {
  const DType type = a.type.element;
  const Value rest = integers::remainder_unsigned(emit, a, b);
  const Value step =
      integers::resize_unsigned(emit, integers::not_equal(emit, rest, integer_constant(emit, type, 0)), type);
  return integers::add(emit, integers::divide_unsigned(emit, a, b), step);
}

}  // namespace

std::span<const Rule> integer_rules() {
  using enum Truths;
  static constexpr Rule kRules[] = {
      {"arith.addi", lower_integer_binary<integers::add>},
      {"arith.subi", lower_integer_binary<integers::subtract>},
      {"arith.muli", lower_integer_binary<integers::multiply>},
      {"arith.divsi", lower_integer_binary<integers::divide>},
      {"arith.divui", lower_integer_binary<integers::divide_unsigned, kUnsigned>},
      {"arith.floordivsi", lower_integer_binary<rounded_quotient<-1>>},
      {"arith.ceildivsi", lower_integer_binary<rounded_quotient<1>>},
      {"arith.ceildivui", lower_integer_binary<unsigned_quotient_rounded_up, kUnsigned>},
      {"arith.remsi", lower_integer_binary<integers::remainder>},
      {"arith.remui", lower_integer_binary<integers::remainder_unsigned, kUnsigned>},
      {"arith.minsi", lower_integer_binary<integers::minimum>},
      {"arith.maxsi", lower_integer_binary<integers::maximum>},
      {"arith.minui", lower_integer_binary<integers::minimum_unsigned, kUnsigned>},
      {"arith.maxui", lower_integer_binary<integers::maximum_unsigned, kUnsigned>},
      {"arith.andi", lower_integer_binary<integers::bit_and, kAsTheyAre>},
      {"arith.ori", lower_integer_binary<integers::bit_or, kAsTheyAre>},
      {"arith.xori", lower_integer_binary<integers::bit_xor, kAsTheyAre>},
      {"arith.shli", lower_integer_binary<integers::shift_left, kUnsigned>},
      {"arith.shrsi", lower_integer_binary<integers::shift_right>},
      {"arith.shrui", lower_integer_binary<integers::shift_right_unsigned, kUnsigned>},
      {"tt.mulhiui", lower_integer_binary<integers::multiply_high_unsigned, kUnsigned>},
      {"arith.cmpi", lower_cmpi},
      {"arith.select", lower_select},
  };
  return kRules;
}

}  // namespace flowverify::triton
