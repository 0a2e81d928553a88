// The operations of `arith` on floats, those of `math`, and calls of a device's mathematical library.

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/triton/lower/functions.h"
#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// An operation, and the MathFunction that it is.
constexpr std::pair<std::string_view, std::string_view> kFunctionsOfOperations[] = {
    {"arith.addf", "add"},         {"arith.subf", "sub"},      {"arith.mulf", "mul"},
    {"arith.divf", "div"},         {"arith.remf", "fmod"},     {"arith.negf", "neg"},
    {"arith.maxnumf", "fmax"},     {"arith.minnumf", "fmin"},  {"arith.maximumf", "maximum"},
    {"arith.minimumf", "minimum"}, {"tt.precise_divf", "div"}, {"tt.approx_divf", "div"},
    {"tt.precise_sqrt", "sqrt"},   {"math.absf", "fabs"},      {"math.absi", "abs"},
    {"math.copysign", "copysign"}, {"math.fma", "fma"},        {"math.floor", "floor"},
    {"math.ceil", "ceil"},         {"math.trunc", "trunc"},    {"math.round", "round"},
    {"math.roundeven", "rint"},    {"math.sqrt", "sqrt"},      {"math.rsqrt", "rsqrt"},
    {"math.cbrt", "cbrt"},         {"math.powf", "pow"},       {"math.fpowi", "powi"},
    {"math.exp", "exp"},           {"math.exp2", "exp2"},      {"math.expm1", "expm1"},
    {"math.log", "log"},           {"math.log2", "log2"},      {"math.log10", "log10"},
    {"math.log1p", "log1p"},       {"math.erf", "erf"},        {"math.erfc", "erfc"},
    {"math.sin", "sin"},           {"math.cos", "cos"},        {"math.tan", "tan"},
    {"math.asin", "asin"},         {"math.acos", "acos"},      {"math.atan", "atan"},
    {"math.atan2", "atan2"},       {"math.sinh", "sinh"},      {"math.cosh", "cosh"},
    {"math.tanh", "tanh"},         {"math.asinh", "asinh"},    {"math.acosh", "acosh"},
    {"math.atanh", "atanh"},       {"math.isnan", "isnan"},    {"math.isinf", "isinf"},
    {"math.isfinite", "isfinite"}, {"math.ctpop", "popc"},     {"math.ctlz", "clz"},
    {"math.cttz", "ctz"},
};

void define_by_function(Context& context, const mlir::Operation& operation, const MathFunction& function) {
  const DType type = context.result_type(operation).element;
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return call_math_function(context.emit, function, x, type);
  });
}

void lower_math_operation(Context& context, const mlir::Operation& operation) {
  const auto* row = std::ranges::find(kFunctionsOfOperations, operation.name,
                                      &std::pair<std::string_view, std::string_view>::first);
  define_by_function(context, operation, *math_function_named(row->second));
}

void expect_floats(Context& context, const mlir::Operation& operation, size_t count) {
  expect_operands(operation, count);
  const mlir::Type& type = context.operand(operation, 0).type;
  for (size_t i = 0; i < count; ++i) {
    expect_that(is_float_number(type) && context.operand(operation, i).type == type,
                "its operands must be floats of one type");
  }
}

// Predicates 0 to 7 are false if an operand is NaN. Each of 8 to 15 is the negation of one of those.
Value compared_floats(Emitter& emit, int64_t predicate, const Value& a, const Value& b) {
  constexpr std::array<std::string_view, 6> kPlain{"",     "equal",     "greater", "greater_equal",
                                                   "less", "less_equal"};
  constexpr std::array<int64_t, 8> kNegated{6, 5, 4, 3, 2, 1, 7, 0};
  if (predicate >= 8)
    return integers::logical_not(emit, compared_floats(emit, kNegated[predicate - 8], a, b));
  if (predicate == 0) return integer_constant(emit, DType::kBool, 0);
  if (predicate < 6) return map_lanes(emit, kPlain[predicate], {a, b}, DType::kBool);
  const Value is_above = map_lanes(emit, "greater", {a, b}, DType::kBool);
  return integers::bit_or(emit, is_above,
                          map_lanes(emit, predicate == 6 ? "less" : "less_equal", {a, b}, DType::kBool));
}

void lower_cmpf(Context& context, const mlir::Operation& operation) {
  expect_floats(context, operation, 2);
  const int64_t predicate = required_number(operation, "predicate");
  expect_that(predicate >= 0 && predicate < 16, "its predicate is unknown");
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    return compared_floats(context.emit, predicate, x[0], x[1]);
  });
}

void lower_clampf(Context& context, const mlir::Operation& operation) {
  expect_floats(context, operation, 3);
  const bool keeps_nan = required_number(operation, "propagateNan") != 0;
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    const DType type = x[0].type.element;
    const Value raised = map_lanes(context.emit, keeps_nan ? "maximum" : "fmax", {x[0], x[1]}, type);
    return map_lanes(context.emit, keeps_nan ? "minimum" : "fmin", {raised, x[2]}, type);
  });
}

// Lowers libdevice's conversions, such as __nv_float2uint_rz and __nv_int_as_float. Returns whether it is
// one.
bool lower_library_conversion(Context& context, const mlir::Operation& operation, std::string_view symbol) {
  constexpr std::pair<std::string_view, Rounding> kRoundings[] = {{"_rn", Rounding::kRint},
                                                                  {"_rz", Rounding::kTrunc},
                                                                  {"_rd", Rounding::kFloor},
                                                                  {"_ru", Rounding::kCeil}};
  const auto* rounding =
      std::ranges::find_if(kRoundings, [&](const auto& each) { return symbol.ends_with(each.first); });
  const bool keeps_bits = symbol.find("_as_") != std::string_view::npos;
  const size_t to = symbol.find('2');
  if (!symbol.starts_with("__nv_") ||
      !(keeps_bits || (to != std::string_view::npos && rounding != std::end(kRoundings))))
    return false;
  expect_operands(operation, 1);
  const DType from = context.operand(operation, 0).type.element;
  const DType type = context.result_type(operation).element;
  expect_that(is_number(context.operand(operation, 0).type) && from != DType::kBool && type != DType::kBool &&
                  (is_float(from) || is_float(type)) && (!keeps_bits || bits_of(from) == bits_of(type)),
              "its types are not those of its function");
  Emitter& emit = context.emit;
  define_lanes(context, operation, [&](const std::vector<Value>& x) {
    if (keeps_bits) return reinterpreted(emit, x[0], type);
    if (!is_float(type)) return float_to_integer(emit, x[0], type, symbol[to + 1] != 'u', rounding->second);
    return to_float(emit, symbol.starts_with("__nv_u") ? as_unsigned(emit, x[0]) : x[0], type,
                    rounding->second);
  });
  return true;
}

void lower_extern_elementwise(Context& context, const mlir::Operation& operation) {
  if (!context.region_lanes && lower_nvshmem_call(context, operation)) return;
  const mlir::Attribute* symbol = operation.attribute("symbol");
  expect_that(symbol != nullptr, "it needs a symbol");
  if (const MathFunction* function = math_function_of_symbol(symbol->text))
    return define_by_function(context, operation, *function);
  if (!lower_library_conversion(context, operation, symbol->text))
    throw Unmodelled{"the external function " + symbol->text};
}

}  // namespace

std::span<const Rule> float_rules() {
  static const std::vector<Rule> kRules = [] {
    std::vector<Rule> rules{{"arith.cmpf", lower_cmpf},
                            {"tt.clampf", lower_clampf},
                            {"tt.extern_elementwise", lower_extern_elementwise}};
    for (const auto& row : kFunctionsOfOperations) rules.push_back({row.first, lower_math_operation});
    return rules;
  }();
  return kRules;
}

}  // namespace flowverify::triton
