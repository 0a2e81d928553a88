#include "interp/distances.h"

#include <algorithm>

#include "base/split_mix.h"

namespace flowverify::interp {
namespace {

uint64_t goal_at(ir::Location where, int64_t what) {
  return split_mix(split_mix(where.file, where.line), what);
}

// How much `a` must grow to be at least `b`.
uint64_t shortfall(int64_t a, int64_t b) {
  return a >= b ? 0 : static_cast<uint64_t>(b) - static_cast<uint64_t>(a);
}

}  // namespace

void Distances::computed(const ir::Exprs& exprs, const ir::Expr& node, ir::Location where, int64_t a,
                         int64_t b) {
  using enum ir::ExprKind;
  const bool divides = node.kind >= kDiv && node.kind <= kMod;
  const bool compares = node.kind >= kMin && node.kind <= kLessEqual;
  if (!divides && !compares) return;
  // A constant operand tells apart the tests of one line.
  const int64_t constant = exprs.constant_value(node.b).value_or(exprs.constant_value(node.a).value_or(0));
  const uint64_t site = split_mix(goal_at(where, static_cast<int64_t>(node.kind)), constant);
  const bool tests_equality = node.kind == kEqual || node.kind == kNotEqual;
  note({site, node.kind >= kEqual}, std::max(shortfall(a, b), shortfall(b, a)));
  if (tests_equality) return;
  note({site + 1, compares && node.kind != kLessEqual}, a < b ? 0 : shortfall(b, a) + 1);
  note({site + 2, compares && node.kind != kLess}, a > b ? 0 : shortfall(a, b) + 1);
  if (divides && b > 0 && a > b) note({site + 3}, std::min(a % b, b - a % b));
}

void Distances::indexed(ir::BufferId buffer, int axis, ir::Location where, int64_t first, int64_t last,
                        int64_t size) {
  const uint64_t site = split_mix(goal_at(where, -1 - buffer), axis);
  note({site}, shortfall(-1, first));
  note({site + 1}, shortfall(last, size));
}

void Distances::add(const List& others) {
  for (const auto& [goal, distance] : others) note(goal, distance);
}

void Distances::note(Goal goal, uint64_t distance) {
  uint64_t& least = least_.try_emplace(goal, distance).first->second;
  least = std::min(least, distance);
}

}  // namespace flowverify::interp
