#include "frontend/triton/prepare/folding.h"

#include <algorithm>
#include <string_view>

namespace flowverify::triton::preparing {
namespace {

// Sign extension keeps the unsigned order of the values of one type, so these need no width.
struct IntegerFold {
  std::string_view name;
  uint64_t (*apply)(uint64_t a, uint64_t b);
  bool is_idempotent = false;
};

constexpr IntegerFold kIntegerFolds[] = {
    {"arith.addi", [](uint64_t a, uint64_t b) { return a + b; }},
    {"arith.subi", [](uint64_t a, uint64_t b) { return a - b; }},
    {"arith.muli", [](uint64_t a, uint64_t b) { return a * b; }},
    {"arith.xori", [](uint64_t a, uint64_t b) { return a ^ b; }},
    {"arith.andi", [](uint64_t a, uint64_t b) { return a & b; }, true},
    {"arith.ori", [](uint64_t a, uint64_t b) { return a | b; }, true},
    {"arith.minui", [](uint64_t a, uint64_t b) { return std::min(a, b); }, true},
    {"arith.maxui", [](uint64_t a, uint64_t b) { return std::max(a, b); }, true},
    {"arith.minsi", [](uint64_t a, uint64_t b) -> uint64_t { return std::min<int64_t>(a, b); }, true},
    {"arith.maxsi", [](uint64_t a, uint64_t b) -> uint64_t { return std::max<int64_t>(a, b); }, true},
};

const IntegerFold* integer_fold_named(std::string_view name) {
  const auto* found = std::ranges::find(kIntegerFolds, name, &IntegerFold::name);
  return found == std::end(kIntegerFolds) ? nullptr : found;
}

bool has_one_sign(Interval bounds) { return (bounds.low < 0) == (bounds.high < 0); }

// The predicates of arith.cmpi are eq, ne, slt, sle, sgt, sge, ult, ule, ugt and uge.
std::optional<Interval> fold_comparison(int64_t predicate, Interval a, Interval b) {
  if (predicate < 0 || predicate > 9) return std::nullopt;
  if (predicate >= 6) {
    if (!has_one_sign(a) || !has_one_sign(b)) return std::nullopt;
    for (int64_t* bound : {&a.low, &a.high, &b.low, &b.high}) *bound ^= INT64_MIN;
    predicate -= 4;
  }
  constexpr int kLess = 1, kEqual = 2, kGreater = 4;
  constexpr int kHoldsFor[] = {kEqual, kLess | kGreater, kLess, kLess | kEqual, kGreater, kGreater | kEqual};
  const int possible = (a.low < b.high ? kLess : 0) | (a.low <= b.high && b.low <= a.high ? kEqual : 0) |
                       (a.high > b.low ? kGreater : 0);
  if ((possible & kHoldsFor[predicate]) == 0) return Interval::of(0);
  return (possible & ~kHoldsFor[predicate]) == 0 ? std::optional(Interval::of(-1)) : std::nullopt;
}

std::optional<Interval> fold_unary(const Operation& operation, DType from, DType to, Interval value) {
  constexpr std::string_view kKeepBits[] = {"arith.bitcast", "tt.bitcast", "tt.broadcast", "tt.expand_dims",
                                            "tt.reshape",    "tt.splat",   "tt.trans",     "tt.unsplat"};
  const std::string& name = operation.name;
  if (std::ranges::find(kKeepBits, name) != std::end(kKeepBits))
    return width_of(from) == width_of(to) ? std::optional(value) : std::nullopt;
  if (name == "arith.extsi" && width_of(from) < width_of(to)) return value;
  if (name == "arith.extui" && width_of(from) < width_of(to) && has_one_sign(value)) {
    const auto mask = static_cast<int64_t>((uint64_t{1} << width_of(from)) - 1);
    return Interval{value.low & mask, value.high & mask};
  }
  if (name == "arith.trunci") {
    const Interval cut{wrapped(value.low, to), wrapped(value.high, to)};
    return value.is_exact() || cut == value ? std::optional(cut) : std::nullopt;
  }
  const bool makes_float = name == "arith.extf" || name == "arith.truncf" || name == "arith.sitofp";
  if (makes_float && value.is_exact() && from != DType::kBool &&
      operation.attribute("roundingmode") == nullptr)
    return Interval::of(converted(value.low, from, to));
  return std::nullopt;
}

// The operation that a reduction's region applies to its two arguments.
const IntegerFold* combiner_of(const Operation& reduction) {
  if (reduction.regions.size() != 1 || reduction.regions[0].size() != 1) return nullptr;
  const Block& block = block_of(reduction, 0);
  if (block.arguments.size() != 2 || block.operations.size() != 2) return nullptr;
  const Operation& combine = block.operations[0];
  if (!std::ranges::is_permutation(combine.operands, block.arguments) || combine.results.size() != 1 ||
      block.operations[1].operands != combine.results)
    return nullptr;
  return integer_fold_named(combine.name);
}

// `one + count * each`, unless that leaves the type.
std::optional<int64_t> sum_within(DType type, int64_t one, int64_t count, int64_t each) {
  int64_t sum = 0;
  if (__builtin_mul_overflow(count, each, &sum) || __builtin_add_overflow(sum, one, &sum))
    return std::nullopt;
  return wrapped(sum, type) == sum ? std::optional(sum) : std::nullopt;
}

bool has_only_numbers(const Operation& operation, const Kernel& kernel) {
  const auto is_number = [&](ValueId value) { return kernel.types[value].kind == mlir::Type::Kind::kNumber; };
  return operation.results.size() == 1 && is_number(operation.results[0]) &&
         std::ranges::all_of(operation.operands, is_number);
}

}  // namespace

int width_of(DType type) { return type == DType::kBool ? 1 : bits_of(type); }

int64_t wrapped(uint64_t bits, DType type) {
  const int spare = 64 - width_of(type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

int64_t converted(int64_t bits, DType from, DType to) {
  uint64_t result = 0;
  convert_element(reinterpret_cast<const std::byte*>(&bits), from, reinterpret_cast<std::byte*>(&result), to,
                  {});
  return wrapped(result, to);
}

bool only_changes_shape(const Operation& operation, const Kernel& kernel) {
  const bool keeps_order =
      operation.name == "tt.expand_dims" ||
      (operation.name == "tt.reshape" && operation.attribute("allow_reorder") == nullptr);
  if (!keeps_order || operation.operands.size() != 1 || !has_only_numbers(operation, kernel)) return false;
  const mlir::Type& from = kernel.types[operation.operands[0]];
  const mlir::Type& to = kernel.types[operation.results[0]];
  return from.element == to.element && from.shape.product() == to.shape.product();
}

std::optional<Interval> fold(const Operation& operation, const Kernel& kernel,
                             std::span<const Interval> operands) {
  if (!has_only_numbers(operation, kernel)) return std::nullopt;
  const DType type = kernel.types[operation.results[0]].element;
  if (operation.name == "arith.constant") {
    const std::optional<int64_t> number = operation.number("value");
    return number ? std::optional(Interval::of(wrapped(*number, type))) : std::nullopt;
  }
  if (operands.size() == 1)
    return fold_unary(operation, kernel.types[operation.operands[0]].element, type, operands[0]);
  if (operands.size() == 3 && operation.name == "arith.select" && operands[0].is_exact())
    return operands[operands[0].low != 0 ? 1 : 2];
  if (operands.size() != 2) return std::nullopt;
  if (operation.name == "arith.cmpi")
    return fold_comparison(operation.number("predicate").value_or(-1), operands[0], operands[1]);
  const IntegerFold* rule = integer_fold_named(operation.name);
  if (rule == nullptr || !operands[0].is_exact() || !operands[1].is_exact()) return std::nullopt;
  return Interval::of(wrapped(rule->apply(operands[0].low, operands[1].low), type));
}

std::optional<Interval> fold_reduction(const Operation& operation, const Kernel& kernel, Interval some,
                                       int64_t rest) {
  if (operation.operands.size() != 1 || !has_only_numbers(operation, kernel)) return std::nullopt;
  const mlir::Type& input = kernel.types[operation.operands[0]];
  const int64_t axis = operation.number("axis").value_or(-1);
  const IntegerFold* rule = combiner_of(operation);
  if (rule == nullptr || axis < 0 || axis >= input.shape.size()) return std::nullopt;
  const int64_t count = input.shape[static_cast<int>(axis)];
  if (kernel.types[operation.results[0]].shape.product() * count != input.shape.product())
    return std::nullopt;
  if (count == 1) return some;

  // The extremes come when one element is from `some`, or when all are.
  if (rule->name == "arith.addi") {
    const auto low = sum_within(input.element, some.low, count - 1, std::min(some.low, rest));
    const auto high = sum_within(input.element, some.high, count - 1, std::max(some.high, rest));
    return low && high ? std::optional(Interval{*low, *high}) : std::nullopt;
  }
  const bool picks_one = rule->name.starts_with("arith.m") && has_one_sign(some);
  if (!rule->is_idempotent || !(some.is_exact() || picks_one)) return std::nullopt;
  const auto with_rest = [&](int64_t value) { return static_cast<int64_t>(rule->apply(value, rest)); };
  const auto [low, high] = std::minmax({some.low, some.high, with_rest(some.low), with_rest(some.high)});
  return Interval{low, high};
}

}  // namespace flowverify::triton::preparing
