#include "ir/expr.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"
#include "base/limits.h"

namespace flowverify::ir {
namespace {

// Substitution stacks the expressions of many source lines, so this is well above what one line may nest.
constexpr int kMaxExprDepth = 10 * limits::kNesting;

std::optional<int64_t> divide_scalars(ExprKind kind, int64_t a, int64_t b) {
  if (b == 0 || (b == -1 && a == std::numeric_limits<int64_t>::min())) return std::nullopt;
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  switch (kind) {
    case ExprKind::kDiv: return a / b;
    case ExprKind::kRem: return a % b;
    case ExprKind::kFloorDiv: return a / b - (rounded_up ? 1 : 0);
    default: return a % b + (rounded_up ? b : 0);
  }
}

}  // namespace

std::optional<int64_t> apply(ExprKind kind, int64_t a, int64_t b) {
  int64_t result = 0;
  const auto unless = [&](bool overflowed) { return overflowed ? std::nullopt : std::optional(result); };
  switch (kind) {
    case ExprKind::kAdd: return unless(__builtin_add_overflow(a, b, &result));
    case ExprKind::kSub: return unless(__builtin_sub_overflow(a, b, &result));
    case ExprKind::kMul: return unless(__builtin_mul_overflow(a, b, &result));
    case ExprKind::kDiv:
    case ExprKind::kRem:
    case ExprKind::kFloorDiv:
    case ExprKind::kMod: return divide_scalars(kind, a, b);
    case ExprKind::kMin: return std::min(a, b);
    case ExprKind::kMax: return std::max(a, b);
    case ExprKind::kEqual: return a == b;
    case ExprKind::kNotEqual: return a != b;
    case ExprKind::kLess: return a < b;
    case ExprKind::kLessEqual: return a <= b;
    case ExprKind::kAnd: return a != 0 && b != 0;
    case ExprKind::kOr: return a != 0 || b != 0;
    case ExprKind::kBitAnd: return a & b;
    case ExprKind::kBitOr: return a | b;
    case ExprKind::kBitXor: return a ^ b;
    case ExprKind::kShiftLeft:
      return unless(b < 0 || b > 63 || __builtin_mul_overflow(a, uint64_t{1} << b, &result));
    case ExprKind::kShiftRight: return b < 0 || b > 63 ? std::nullopt : std::optional(a >> b);
    case ExprKind::kWrappingAdd: return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
    case ExprKind::kWrappingSub: return static_cast<int64_t>(static_cast<uint64_t>(a) - b);
    case ExprKind::kWrappingMul: return static_cast<int64_t>(static_cast<uint64_t>(a) * b);
    case ExprKind::kSignExtend:
      return b < 1 || b > 64 ? std::nullopt : std::optional(a << (64 - b) >> (64 - b));
    default: return std::nullopt;
  }
}

bool fits_in(int64_t number, DType type) {
  alignas(int64_t) std::array<std::byte, sizeof(int64_t)> element{};
  store_int(element.data(), type, number);
  return load_int(element.data(), type) == number && (number >= 0 || is_signed(type));
}

size_t Exprs::Hash::operator()(const Expr& node) const {
  auto hash = static_cast<size_t>(node.value);
  for (const int32_t part : {static_cast<int32_t>(node.kind), node.a, node.b, node.c}) {
    hash = hash * 0x9E3779B97F4A7C15 + static_cast<size_t>(part);
  }
  return hash;
}

std::optional<ExprId> Exprs::simplified(const Expr& node) {
  using enum ExprKind;
  const auto a = constant_value(node.a);
  const auto b = constant_value(node.b);
  if (node.kind == kSelect && a) return *a != 0 ? node.b : node.c;
  if (node.kind == kNot && a) return constant(*a == 0);
  if (a && b) {
    if (const auto value = apply(node.kind, *a, *b)) return constant(*value);
  }
  const bool adds = node.kind == kAdd || node.kind == kWrappingAdd;
  const bool multiplies = node.kind == kMul || node.kind == kWrappingMul;
  if (b == 0 && (adds || node.kind == kSub || node.kind == kWrappingSub)) return node.a;
  if (b == 1 && (multiplies || node.kind == kDiv || node.kind == kFloorDiv)) return node.a;
  if (b == 64 && node.kind == kSignExtend) return node.a;
  if ((a == 0 && adds) || (a == 1 && multiplies)) return node.b;
  if (node.a == node.b && (node.kind == kMin || node.kind == kMax)) return node.a;
  return std::nullopt;
}

ExprId Exprs::make(Expr node) {
  const auto simpler = simplified(node);
  return simpler ? *simpler : intern(node);
}

ExprId Exprs::intern(const Expr& node) {
  if (const auto known = ids_.find(node); known != ids_.end()) return known->second;

  int depth = 1;
  for (const ExprId operand : {node.a, node.b, node.c}) {
    if (operand != kNone) depth = std::max(depth, depths_[operand] + 1);
  }
  if (depth > kMaxExprDepth) refuse("a scalar expression is more than {} operators deep", kMaxExprDepth);
  nodes_.push_back(node);
  depths_.push_back(depth);
  return ids_[node] = static_cast<ExprId>(nodes_.size() - 1);
}

ExprId Exprs::load(int32_t buffer, std::span<const ExprId> indices) {
  ExprId list = kNone;
  for (size_t i = indices.size(); i-- > 0;) list = binary(ExprKind::kList, indices[i], list);
  return make({.kind = ExprKind::kLoad, .a = list, .value = buffer});
}

}  // namespace flowverify::ir
