#include "frontend/triton/lower/integers.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace flowverify::triton::integers {
namespace {

using ir::ExprKind;

DType type_of(const Value& value) { return value.type.element; }
bool contains(Bounds outer, Bounds inner) { return outer.low <= inner.low && inner.high <= outer.high; }
bool is_natural(Emitter& emit, const Value& value) { return bounds_of(emit, value).low >= 0; }

Value of_expr(Emitter& emit, DType type, ir::ExprId expr) {
  return uniform_value(number_type(type), emit.keep_if_long(expr));
}

ir::ExprId wrapped(Emitter& emit, ir::ExprId expr, DType type) {
  return emit.binary(ExprKind::kSignExtend, expr, emit.constant(bits_of(type)));
}

// One function, as an expression and as an operation on tensors.
struct Forms {
  ExprKind of_scalars;
  std::string_view of_tensors;
};

Value in_either_form(Emitter& emit, Forms forms, const Value& a, const Value& b, DType type) {
  if (!is_scalar_expr(a) || !is_scalar_expr(b)) return map_lanes(emit, forms.of_tensors, {a, b}, type);
  return of_expr(emit, type, emit.binary(forms.of_scalars, a.scalar, b.scalar));
}

// The bounds of a function that is monotonic in each operand. They are nothing if i64 cannot hold them.
std::optional<Bounds> bounds_at_corners(ExprKind function, Bounds a, Bounds b) {
  Bounds all{INT64_MAX, INT64_MIN};
  for (const int64_t x : {a.low, a.high}) {
    for (const int64_t y : {b.low, b.high}) {
      const std::optional<int64_t> corner = ir::apply(function, x, y);
      if (!corner) return std::nullopt;
      all = {std::min(all.low, *corner), std::max(all.high, *corner)};
    }
  }
  return all;
}

Value monotonic(Emitter& emit, Forms forms, const Value& a, const Value& b, DType type) {
  const auto bounds = bounds_at_corners(forms.of_scalars, bounds_of(emit, a), bounds_of(emit, b));
  return with_bounds(emit, in_either_form(emit, forms, a, b, type), bounds.value_or(bounds_of_type(type)));
}

struct Wrapping {
  Forms exact;
  ExprKind wrapping;
  int64_t identity;
};
constexpr Wrapping kSum{{ExprKind::kAdd, "add"}, ExprKind::kWrappingAdd, 0};
constexpr Wrapping kDifference{{ExprKind::kSub, "subtract"}, ExprKind::kWrappingSub, 0};
constexpr Wrapping kProduct{{ExprKind::kMul, "multiply"}, ExprKind::kWrappingMul, 1};

// The operands may have any integer types. The result has bounds or is constant only if it cannot wrap.
Value without_ideal(Emitter& emit, const Wrapping& function, const Value& a, const Value& b, DType type) {
  const auto exact = bounds_at_corners(function.exact.of_scalars, bounds_of(emit, a), bounds_of(emit, b));
  const bool fits = exact && contains(bounds_of_type(type), *exact);
  Value result;
  if (is_scalar_expr(a) && is_scalar_expr(b)) {
    // The analysis sees through an exact sum of what an atomic read. It must prove that an exact product
    // cannot fault.
    const ExprKind kind = exact && &function != &kProduct ? function.exact.of_scalars : function.wrapping;
    const ir::ExprId expr = emit.binary(kind, a.scalar, b.scalar);
    result = of_expr(emit, type, fits ? expr : wrapped(emit, expr, type));
  } else if (type_of(a) == type && constant_of(emit, b) == function.identity) {
    result = tensor_value(emit, a.type, *a.tensor, a.extents);
  } else if (type_of(b) == type && constant_of(emit, a) == function.identity && &function != &kDifference) {
    result = tensor_value(emit, b.type, *b.tensor, b.extents);
  } else {
    result = map_lanes(emit, function.exact.of_tensors, {a, b}, type);
  }
  return fits ? with_bounds(emit, std::move(result), *exact) : result;
}

Value with_ideal(Emitter& emit, const Wrapping& function, const Value& a, const Value& b) {
  const DType type = type_of(a);
  Value result = without_ideal(emit, function, a, b, type);
  const auto exact = bounds_at_corners(function.exact.of_scalars, bounds_of(emit, a), bounds_of(emit, b));
  const bool may_wrap = type != DType::kI64 && !(exact && contains(bounds_of_type(type), *exact));
  if (may_wrap || a.unwrapped || b.unwrapped) {
    result.unwrapped =
        std::make_shared<Value>(without_ideal(emit, function, ideal_of(a), ideal_of(b), DType::kI64));
  }
  return result;
}

ir::ExprId is_valid_count(Emitter& emit, const Value& count, DType type) {
  if (contains({0, bits_of(type) - 1}, bounds_of(emit, count))) return emit.constant(1);
  return emit.binary(ExprKind::kAnd, emit.binary(ExprKind::kLessEqual, emit.constant(0), count.scalar),
                     emit.binary(ExprKind::kLess, count.scalar, emit.constant(bits_of(type))));
}

Value divided(Emitter& emit, Forms forms, const Value& a, const Value& b) {
  const DType type = type_of(a);
  if ((is_scalar_expr(a) && is_scalar_expr(b) && is_signed(type)) || constant_of(emit, b).value_or(0) != 0 ||
      (is_signed(type) && !contains(bounds_of(emit, b), {0, 0}))) {
    return is_signed(type) ? in_either_form(emit, forms, a, b, type)
                           : map_lanes(emit, forms.of_tensors, {a, b}, type);
  }
  const Value is_zero = map_lanes(emit, "logical_not", {b}, DType::kBool);
  const Value result =
      map_lanes(emit, forms.of_tensors, {a, map_lanes(emit, "add", {b, is_zero}, type)}, type);
  const ir::Region undefined = emit.new_tensor(type, Dims());
  emit.builder.program.buffers[undefined.buffer].name = "the result of a division by zero";
  return map_lanes(emit, "where", {is_zero, tensor_value(emit, number_type(type), undefined, {}), result},
                   type);
}

// Does without a sign what `signed_function` does with one. `wide_function` is for operands of u64.
template <class WideFunction>
Value without_sign(Emitter& emit, Binary signed_function, const Value& a, const Value& b,
                   const WideFunction& wide_function) {
  if (is_natural(emit, a) && is_natural(emit, b)) return signed_function(emit, a, b);
  const DType type = type_of(a);
  if (type == DType::kI64) {
    const Value first = as_unsigned(emit, a);
    return reinterpreted(emit, wide_function(first, as_unsigned(emit, b)), type);
  }
  const Value first = resize_unsigned(emit, a, DType::kI64);
  return resize(emit, signed_function(emit, first, resize_unsigned(emit, b, DType::kI64)), type);
}

// Flipping the sign bits turns the order without a sign into the order with one.
Value ordered_without_sign(Emitter& emit, Binary comparison, const Value& a, const Value& b) {
  if (is_natural(emit, a) && is_natural(emit, b)) return comparison(emit, a, b);
  const Value sign = integer_constant(emit, type_of(a), bounds_of_type(type_of(a)).low);
  const Value first = bit_xor(emit, a, sign);
  return comparison(emit, first, bit_xor(emit, b, sign));
}

// For `or` and `xor`, which set no bit above the highest of their operands'.
Value within_bits(Emitter& emit, Forms forms, const Value& a, const Value& b) {
  Value result = in_either_form(emit, forms, a, b, type_of(a));
  if (!is_natural(emit, a) || !is_natural(emit, b) || constant_of(emit, result)) return result;
  const auto highest = static_cast<uint64_t>(std::max(bounds_of(emit, a).high, bounds_of(emit, b).high));
  return with_bounds(emit, std::move(result), {0, static_cast<int64_t>(std::bit_ceil(highest + 1) - 1)});
}

// For `and` and `or` of bools, either of which settles the result if it is `deciding`.
Value of_truths(Emitter& emit, Forms forms, int64_t deciding, const Value& a, const Value& b) {
  if (const auto known = constant_of(emit, a)) return *known == deciding ? a : b;
  if (const auto known = constant_of(emit, b)) return *known == deciding ? b : a;
  return in_either_form(emit, forms, a, b, DType::kBool);
}

Value compared_for_equality(Emitter& emit, Forms forms, const Value& a, const Value& b) {
  const Bounds x = bounds_of(emit, a);
  const Bounds y = bounds_of(emit, b);
  if (x.high < y.low || y.high < x.low)
    return integer_constant(emit, DType::kBool, forms.of_scalars == ExprKind::kNotEqual);
  return in_either_form(emit, forms, a, b, DType::kBool);
}

// The same number in another type, which must hold it.
Value converted(Emitter& emit, const Value& value, DType type) {
  return with_bounds(emit,
                     is_scalar_expr(value) && !emit.holder_of(value.scalar)
                         ? uniform_value(number_type(type), value.scalar)
                         : map_lanes(emit, "cast", {value}, type),
                     bounds_of(emit, value));
}

Value truncated(Emitter& emit, const Value& value, DType type) {
  if (contains(bounds_of_type(type), bounds_of(emit, value))) return converted(emit, value, type);
  if (type == DType::kBool)
    return converted(emit, bit_and(emit, value, integer_constant(emit, type_of(value), 1)), type);
  if (is_scalar_expr(value)) return of_expr(emit, type, wrapped(emit, value.scalar, type));
  return map_lanes(emit, "cast", {value}, type);
}

}  // namespace

Value add(Emitter& emit, const Value& a, const Value& b) { return with_ideal(emit, kSum, a, b); }
Value subtract(Emitter& emit, const Value& a, const Value& b) { return with_ideal(emit, kDifference, a, b); }
Value multiply(Emitter& emit, const Value& a, const Value& b) { return with_ideal(emit, kProduct, a, b); }

Value shift_left(Emitter& emit, const Value& a, const Value& count) {
  const DType type = type_of(a);
  if (const auto bits = constant_of(emit, count)) {
    if (*bits < 0 || *bits >= bits_of(type)) return integer_constant(emit, type, 0);
    const DType of_factor = *bits + 1 < bits_of(type) ? type : DType::kI64;
    return with_ideal(emit, kProduct, a, integer_constant(emit, of_factor, int64_t{1} << *bits));
  }
  if (!is_scalar_expr(a) || !is_scalar_expr(count) || type == DType::kI64)
    return map_lanes(emit, "left_shift", {a, count}, type);
  const ir::ExprId shifted = wrapped(emit, emit.binary(ExprKind::kShiftLeft, a.scalar, count.scalar), type);
  return of_expr(emit, type, emit.select(is_valid_count(emit, count, type), shifted, emit.constant(0)));
}

Value shift_right(Emitter& emit, const Value& a, const Value& count) {
  constexpr Forms kForms{ExprKind::kShiftRight, "right_shift"};
  const DType type = type_of(a);
  if (contains({0, bits_of(type) - 1}, bounds_of(emit, count)))
    return monotonic(emit, kForms, a, count, type);
  if (!is_scalar_expr(count)) return in_either_form(emit, kForms, a, count, type);
  const ir::ExprId valid =
      emit.select(is_valid_count(emit, count, type), count.scalar, emit.constant(bits_of(type) - 1));
  return in_either_form(emit, kForms, a, of_expr(emit, type, valid), type);
}

Value shift_right_unsigned(Emitter& emit, const Value& a, const Value& count) {
  const DType type = type_of(a);
  if (const auto bits = constant_of(emit, count); bits && *bits > 0 && *bits < bits_of(type)) {
    const Value kept = integer_constant(emit, type, bounds_of_type(type).high >> (*bits - 1));
    return is_natural(emit, a) ? shift_right(emit, a, count)
                               : bit_and(emit, shift_right(emit, a, count), kept);
  }
  return without_sign(emit, shift_right, a, count, [&](const Value& x, const Value& y) {
    return map_lanes(emit, "right_shift", {x, y}, DType::kU64);
  });
}

Value divide(Emitter& emit, const Value& a, const Value& b) {
  const DType type = type_of(a);
  const Bounds x = bounds_of(emit, a);
  const Bounds y = bounds_of(emit, b);
  Value result = divided(emit, {ExprKind::kDiv, "divide"}, a, b);
  if (y.low > 0) return with_bounds(emit, std::move(result), *bounds_at_corners(ExprKind::kDiv, x, y));
  if (x.low == bounds_of_type(type).low)
    return is_scalar_expr(result) ? of_expr(emit, type, wrapped(emit, result.scalar, type)) : result;
  // A constant would hide a division by zero, so these bounds are only noted.
  const int64_t largest = std::max(-x.low, x.high);
  result.bounds = Bounds{x.low >= 0 && y.low >= 0 ? 0 : -largest, std::max<int64_t>(largest, 1)};
  return result;
}

Value remainder(Emitter& emit, const Value& a, const Value& b) {
  const Bounds x = bounds_of(emit, a);
  const Bounds y = bounds_of(emit, b);
  if (x.low >= 0 && x.high < y.low && !a.unwrapped) return a;
  Value result = divided(emit, {ExprKind::kRem, "fmod"}, a, b);
  const int64_t largest = std::max(-(y.low + (y.low < 0)), y.high - (y.high > 0));
  result.bounds =
      Bounds{std::clamp<int64_t>(x.low, -largest, 0), std::max<int64_t>(std::min(x.high, largest), 1)};
  return result;
}

Value divide_unsigned(Emitter& emit, const Value& a, const Value& b) {
  return without_sign(emit, divide, a, b, [&](const Value& x, const Value& y) {
    return divided(emit, {ExprKind::kDiv, "divide"}, x, y);
  });
}

Value remainder_unsigned(Emitter& emit, const Value& a, const Value& b) {
  return without_sign(emit, remainder, a, b, [&](const Value& x, const Value& y) {
    return divided(emit, {ExprKind::kRem, "fmod"}, x, y);
  });
}

Value minimum(Emitter& emit, const Value& a, const Value& b) {
  return monotonic(emit, {ExprKind::kMin, "minimum"}, a, b, type_of(a));
}

Value maximum(Emitter& emit, const Value& a, const Value& b) {
  return monotonic(emit, {ExprKind::kMax, "maximum"}, a, b, type_of(a));
}

Value minimum_unsigned(Emitter& emit, const Value& a, const Value& b) {
  return selected(emit, less_unsigned(emit, a, b), a, b);
}

Value maximum_unsigned(Emitter& emit, const Value& a, const Value& b) {
  return selected(emit, less_unsigned(emit, a, b), b, a);
}

Value multiply_high_unsigned(Emitter& emit, const Value& a, const Value& b) {
  const Value first = as_unsigned(emit, a);
  const Value upper = map_lanes(emit, "multiply_high", {first, as_unsigned(emit, b)}, type_of(first));
  return reinterpreted(emit, upper, type_of(a));
}

Value bit_and(Emitter& emit, const Value& a, const Value& b) {
  if (type_of(a) == DType::kBool) return of_truths(emit, {ExprKind::kAnd, "logical_and"}, 0, a, b);
  Value result = in_either_form(emit, {ExprKind::kBitAnd, "bitwise_and"}, a, b, type_of(a));
  if ((!is_natural(emit, a) && !is_natural(emit, b)) || constant_of(emit, result)) return result;
  const auto limit = [&](const Value& each) {
    return is_natural(emit, each) ? bounds_of(emit, each).high : INT64_MAX;
  };
  return with_bounds(emit, std::move(result), {0, std::min(limit(a), limit(b))});
}

Value bit_or(Emitter& emit, const Value& a, const Value& b) {
  if (type_of(a) == DType::kBool) return of_truths(emit, {ExprKind::kOr, "logical_or"}, 1, a, b);
  return within_bits(emit, {ExprKind::kBitOr, "bitwise_or"}, a, b);
}

Value bit_xor(Emitter& emit, const Value& a, const Value& b) {
  if (type_of(a) == DType::kBool) return not_equal(emit, a, b);
  return within_bits(emit, {ExprKind::kBitXor, "bitwise_xor"}, a, b);
}

Value equal(Emitter& emit, const Value& a, const Value& b) {
  if (is_scalar_expr(a) && contains({0, 1}, bounds_of(emit, a)))
    return logical_not(emit, not_equal(emit, a, b));
  return compared_for_equality(emit, {ExprKind::kEqual, "equal"}, a, b);
}

Value not_equal(Emitter& emit, const Value& a, const Value& b) {
  // A test of what an atomic read is to stay one comparison, however the kernel spells it.
  if (contains({0, 1}, bounds_of(emit, a))) {
    if (constant_of(emit, b) == 0) return converted(emit, a, DType::kBool);
    if (constant_of(emit, b) == 1) return logical_not(emit, converted(emit, a, DType::kBool));
  }
  return compared_for_equality(emit, {ExprKind::kNotEqual, "not_equal"}, a, b);
}

Value less(Emitter& emit, const Value& a, const Value& b) {
  return monotonic(emit, {ExprKind::kLess, "less"}, a, b, DType::kBool);
}

Value less_equal(Emitter& emit, const Value& a, const Value& b) {
  return monotonic(emit, {ExprKind::kLessEqual, "less_equal"}, a, b, DType::kBool);
}

Value less_unsigned(Emitter& emit, const Value& a, const Value& b) {
  return ordered_without_sign(emit, less, a, b);
}

Value less_equal_unsigned(Emitter& emit, const Value& a, const Value& b) {
  return ordered_without_sign(emit, less_equal, a, b);
}

Value logical_not(Emitter& emit, const Value& truth) {
  if (is_scalar_expr(truth)) return of_expr(emit, DType::kBool, emit.negation(truth.scalar));
  return map_lanes(emit, "logical_not", {truth}, DType::kBool);
}

Value resize(Emitter& emit, const Value& value, DType type) {
  if (type_of(value) == type) return value;
  if (type_of(value) == DType::kBool)
    return subtract(emit, integer_constant(emit, type, 0), converted(emit, value, type));
  if (size_of(type) <= size_of(type_of(value))) return truncated(emit, value, type);
  Value result = converted(emit, value, type);
  result.unwrapped = value.unwrapped;
  return result;
}

Value resize_unsigned(Emitter& emit, const Value& value, DType type) {
  const DType from = type_of(value);
  if (from != DType::kBool && size_of(type) <= size_of(from)) return resize(emit, value, type);
  Value result = converted(emit, value, type);
  if (is_natural(emit, value)) return result;
  return bit_and(emit, result, integer_constant(emit, type, 2 * bounds_of_type(from).high + 1));
}

}  // namespace flowverify::triton::integers
