#include "frontend/triton/lower/functions.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

using MathOperands = const std::vector<Value>&;

// What takes several steps is worked out in f64, and so is rounded as if once.
Value in_f64(Emitter& emit, std::string_view operation, MathOperands x) {
  return map_lanes(emit, operation, x, DType::kF64);
}

Value f64_constant(double number) { return float_constant(DType::kF64, number); }

Value sum_of_squares(Emitter& emit, MathOperands x) {
  Value sum = f64_constant(0);
  for (const Value& each : x) sum = in_f64(emit, "fma", {each, each, sum});
  return sum;
}

Value norm_function(Emitter& emit, MathOperands x, DType type) {
  return map_lanes(emit, "sqrt", {sum_of_squares(emit, x)}, type);
}

Value reciprocal_norm_function(Emitter& emit, MathOperands x, DType type) {
  return map_lanes(emit, "rsqrt", {sum_of_squares(emit, x)}, type);
}

Value times_pi(Emitter& emit, const Value& x) {
  return in_f64(emit, "multiply",
                {in_f64(emit, "fmod", {x, f64_constant(2)}), f64_constant(std::numbers::pi)});
}

Value ldexp_function(Emitter& emit, MathOperands x, DType type) {
  return map_lanes(emit, "multiply", {x[0], in_f64(emit, "exp2", {x[1]})}, type);
}

template <bool HasSign>
Value high_product_function(Emitter& emit, MathOperands x, DType type) {
  expect_that(x[0].type.element == type && x[1].type.element == type, "its operands must have its type");
  return HasSign ? map_lanes(emit, "multiply_high", x, type)
                 : integers::multiply_high_unsigned(emit, x[0], x[1]);
}

Value bit_count(Emitter& emit, std::string_view operation, const Value& x, DType type) {
  expect_that(!is_float(type), "its result must be an integer");
  const Value count = map_lanes(emit, operation, {x}, x.type.element);
  return integers::resize(emit, with_bounds(emit, count, {0, bits_of(x.type.element)}), type);
}

Value first_set_bit_function(Emitter& emit, MathOperands x, DType type) {
  const Value below = bit_count(emit, "trailing_zeros", x[0], type);
  const Value position = map_lanes(emit, "add", {below, integer_constant(emit, type, 1)}, type);
  return map_lanes(emit, "where", {x[0], position, integer_constant(emit, type, 0)}, type);
}

template <Rounding How>
Value rounded_to_integer(Emitter& emit, MathOperands x, DType type) {
  expect_that(is_integer(type), "its result must be an integer");
  return float_to_integer(emit, x[0], type, true, How);
}

std::span<const MathFunction> math_functions() {
  static constexpr MathFunction kFunctions[] = {
      {"add", "ff", "add"},
      {"sub", "ff", "subtract"},
      {"mul", "ff", "multiply"},
      {"div", "ff", "divide"},
      {"fdivide", "ff", "divide"},
      {"neg", "f", "negative"},
      {"rcp", "f", "reciprocal"},
      {"fma", "fff", "fma"},
      {"fmod", "ff", "fmod"},
      {"fmax", "ff", "fmax"},
      {"fmin", "ff", "fmin"},
      {"maximum", "ff", "maximum"},
      {"minimum", "ff", "minimum"},
      {"fabs", "f", "abs"},
      {"abs", "i", "abs"},
      {"iabs", "i", "abs"},
      {"llabs", "i", "abs"},
      {"copysign", "ff", "copysign"},
      {"floor", "f", "floor"},
      {"ceil", "f", "ceil"},
      {"trunc", "f", "trunc"},
      {"rint", "f", "round"},
      {"nearbyint", "f", "round"},
      {"round", "f", "round_away"},
      {"sqrt", "f", "sqrt"},
      {"rsqrt", "f", "rsqrt"},
      {"cbrt", "f", "cbrt"},
      {"pow", "ff", "power"},
      {"powi", "fi", "power"},
      {"pown", "fi", "power"},
      {"hypot", "ff", "hypot"},
      {"exp", "f", "exp"},
      {"exp2", "f", "exp2"},
      {"expm1", "f", "expm1"},
      {"log", "f", "log"},
      {"log2", "f", "log2"},
      {"log10", "f", "log10"},
      {"log1p", "f", "log1p"},
      {"erf", "f", "erf"},
      {"erfc", "f", "erfc"},
      {"tgamma", "f", "gamma"},
      {"lgamma", "f", "lgamma"},
      {"sin", "f", "sin"},
      {"cos", "f", "cos"},
      {"tan", "f", "tan"},
      {"asin", "f", "arcsin"},
      {"acos", "f", "arccos"},
      {"atan", "f", "arctan"},
      {"atan2", "ff", "arctan2"},
      {"sinh", "f", "sinh"},
      {"cosh", "f", "cosh"},
      {"tanh", "f", "tanh"},
      {"asinh", "f", "arcsinh"},
      {"acosh", "f", "arccosh"},
      {"atanh", "f", "arctanh"},
      {"isnan", "f", "isnan"},
      {"isinf", "f", "isinf"},
      {"isfinite", "f", "isfinite"},
      {"finite", "f", "isfinite"},
      {"signbit", "f", "signbit"},
      {"norm3d", "fff", {}, norm_function},
      {"norm4d", "ffff", {}, norm_function},
      {"rhypot", "ff", {}, reciprocal_norm_function},
      {"rnorm3d", "fff", {}, reciprocal_norm_function},
      {"rnorm4d", "ffff", {}, reciprocal_norm_function},
      {"ldexp", "fi", {}, ldexp_function},
      {"scalbn", "fi", {}, ldexp_function},
      {"llrint", "f", {}, rounded_to_integer<Rounding::kRint>},
      {"llround", "f", {}, rounded_to_integer<Rounding::kRound>},
      {"mulhi", "ii", {}, high_product_function<true>},
      {"mul64hi", "ii", {}, high_product_function<true>},
      {"umulhi", "ii", {}, high_product_function<false>},
      {"umul64hi", "ii", {}, high_product_function<false>},
      {"ffs", "i", {}, first_set_bit_function},
      {"popc",
       "i",
       {},
       [](Emitter& emit, MathOperands x, DType type) { return bit_count(emit, "count_ones", x[0], type); }},
      {"clz",
       "i",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return bit_count(emit, "leading_zeros", x[0], type);
       }},
      {"ctz",
       "i",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return bit_count(emit, "trailing_zeros", x[0], type);
       }},
      {"exp10",
       "f",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return map_lanes(emit, "power", {f64_constant(10), x[0]}, type);
       }},
      {"rcbrt",
       "f",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return map_lanes(emit, "reciprocal", {in_f64(emit, "cbrt", x)}, type);
       }},
      {"sinpi",
       "f",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return map_lanes(emit, "sin", {times_pi(emit, x[0])}, type);
       }},
      {"cospi",
       "f",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return map_lanes(emit, "cos", {times_pi(emit, x[0])}, type);
       }},
      {"fdim",
       "ff",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return map_lanes(emit, "relu", {in_f64(emit, "subtract", x)}, type);
       }},
      {"saturate",
       "f",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         return map_lanes(emit, "fmin", {in_f64(emit, "fmax", {x[0], f64_constant(0)}), f64_constant(1)},
                          type);
       }},
      {"normcdf",
       "f",
       {},
       [](Emitter& emit, MathOperands x, DType type) {
         const Value scaled = in_f64(emit, "divide", {x[0], f64_constant(-std::numbers::sqrt2)});
         return map_lanes(emit, "multiply", {in_f64(emit, "erfc", {scaled}), f64_constant(0.5)}, type);
       }},
  };
  return kFunctions;
}

bool drop_symbol_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

const MathFunction* math_function_named(std::string_view name) {
  const std::span<const MathFunction> all = math_functions();
  const auto found = std::ranges::find(all, name, &MathFunction::name);
  return found == all.end() ? nullptr : &*found;
}

const MathFunction* math_function_of_symbol(std::string_view symbol) {
  if (!drop_symbol_prefix(symbol, "__nv_") && !drop_symbol_prefix(symbol, "__ocml_") &&
      !drop_symbol_prefix(symbol, "__ockl_") && !drop_symbol_prefix(symbol, "__triton_hip_"))
    return nullptr;
  drop_symbol_prefix(symbol, "fast_");
  if (symbol.starts_with("popcount_")) return math_function_named("popc");
  // libdevice spells out the usual rounding, as in fadd_rn and fmaf_rn. The directed ones are not modelled.
  if (symbol.ends_with("_rn")) {
    symbol.remove_suffix(3);
    if (!symbol.starts_with("fma") && !drop_symbol_prefix(symbol, "f")) drop_symbol_prefix(symbol, "d");
  }
  for (const std::string_view suffix : {"", "f", "d", "ll", "_f16", "_f32", "_f64", "_u32", "_u64"}) {
    if (!symbol.ends_with(suffix)) continue;
    if (const MathFunction* found = math_function_named(symbol.substr(0, symbol.size() - suffix.size())))
      return found;
  }
  return nullptr;
}

Value call_math_function(Emitter& emit, const MathFunction& function, const std::vector<Value>& operands,
                         DType result) {
  const auto fits = [](char kind, const Value& operand) {
    return kind == 'f' ? is_float_number(operand.type)
                       : is_number(operand.type) && is_integer(operand.type.element);
  };
  expect_that(std::ranges::equal(function.operands, operands, fits),
              "its operands are not those of its function");
  if (function.compose != nullptr) return function.compose(emit, operands, result);
  return map_lanes(emit, function.operation, operands, result);
}

Value float_to_integer(Emitter& emit, const Value& value, DType type, bool has_sign, Rounding rounding) {
  const ir::Attributes saturating{static_cast<double>(rounding), 1};
  const Value result = map_lanes(emit, "cast", {value}, integer_type_like(type, has_sign), saturating);
  return integers::resize(emit, reinterpreted(emit, result, integer_type_like(type, true)), type);
}

Value to_float(Emitter& emit, const Value& value, DType type, Rounding rounding) {
  // A device's conversions to 8 bits give the largest finite number for all that is beyond it.
  const bool saturates = size_of(type) == 1 && type != DType::kE8M0;
  if (value.literal && type != DType::kE8M0) {
    std::array<std::byte, sizeof(double)> element{};
    convert_element(reinterpret_cast<const std::byte*>(&*value.literal), DType::kF64, element.data(), type,
                    {rounding, saturates});
    return float_constant(type, load_double(element.data(), type));
  }
  return map_lanes(emit, "cast", {value}, type, {static_cast<double>(rounding), saturates ? 1.0 : 0.0});
}

}  // namespace flowverify::triton
