#include "frontend/pypto/lower/algebra.h"

#include <algorithm>

namespace flowverify::pypto {
namespace {

using ir::ExprKind;
using Bound = std::optional<int64_t>;

constexpr size_t kMaxSumTerms = 16;
constexpr int kMaxProofSteps = 48;

Bound apply_bounds(ExprKind kind, Bound a, Bound b) { return a && b ? ir::apply(kind, *a, *b) : Bound(); }

Bound either_bound(ExprKind kind, Bound a, Bound b) { return a && b ? ir::apply(kind, *a, *b) : a ? a : b; }

}  // namespace

std::optional<Algebra::Sum> Algebra::sum_of(const Sum& a, int64_t factor, const Sum& b) {
  const auto plus_scaled = [&](int64_t x, int64_t y) {
    return apply_bounds(ExprKind::kAdd, x, ir::apply(ExprKind::kMul, factor, y));
  };
  Sum sum = a;
  const Bound constant = plus_scaled(a.constant, b.constant);
  if (!constant) return std::nullopt;
  sum.constant = *constant;
  for (const auto& term : b.terms) {
    auto at = std::find_if(sum.terms.begin(), sum.terms.end(),
                           [&](const auto& other) { return other.first >= term.first; });
    if (at == sum.terms.end() || at->first != term.first) at = sum.terms.insert(at, {term.first, 0});
    const Bound total = plus_scaled(at->second, term.second);
    if (!total) return std::nullopt;
    at->second = *total;
    if (*total == 0) sum.terms.erase(at);
  }
  return sum.terms.size() <= kMaxSumTerms ? std::optional(sum) : std::nullopt;
}

Algebra::Range Algebra::range_of(const Sum& sum) const {
  Range range{sum.constant, sum.constant};
  for (const auto& [term, factor] : sum.terms) {
    Range part = facts_[term].range;
    if (factor < 0) std::swap(part.least, part.most);
    range.least = apply_bounds(ExprKind::kAdd, range.least, apply_bounds(ExprKind::kMul, part.least, factor));
    range.most = apply_bounds(ExprKind::kAdd, range.most, apply_bounds(ExprKind::kMul, part.most, factor));
  }
  return range;
}

Algebra::Facts Algebra::derive(ExprId id) const {
  using enum ExprKind;
  const ir::Expr& node = exprs_[id];
  std::optional<Sum> sum;
  if (node.kind == kConstant) {
    sum = Sum{.constant = node.value};
  } else if (node.kind == kAdd || node.kind == kSub) {
    sum = sum_of(facts_[node.a].sum, node.kind == kAdd ? 1 : -1, facts_[node.b].sum);
  } else if (node.kind == kMul && value_of(node.b)) {
    sum = sum_of({}, *value_of(node.b), facts_[node.a].sum);
  }
  if (sum) return {*sum, range_of(*sum)};

  const Range a = node.a == ir::kNone ? Range() : facts_[node.a].range;
  const Range b = node.b == ir::kNone ? Range() : facts_[node.b].range;
  Range range;
  if (node.kind == kMin) range = {apply_bounds(kMin, a.least, b.least), either_bound(kMin, a.most, b.most)};
  if (node.kind == kMax) range = {either_bound(kMax, a.least, b.least), apply_bounds(kMax, a.most, b.most)};
  if (node.kind == kMul && a.least >= 0 && b.least >= 0) range = {0, apply_bounds(kMul, a.most, b.most)};
  if (node.kind == kRank || node.kind == kDim) range.least = 0;
  if (node.kind == kNot || (node.kind >= kEqual && node.kind <= kOr)) range = {0, 1};
  return {{.terms = {{id, 1}}}, range};
}

const Algebra::Facts& Algebra::facts(ExprId id) {
  while (facts_.size() < exprs_.size()) facts_.push_back(derive(static_cast<ExprId>(facts_.size())));
  return facts_[id];
}

ExprId Algebra::build(const Sum& sum) {
  ExprId result = constant(0);
  const auto append = [&](ExprId term, int64_t factor) {
    const Bound negated = ir::apply(ExprKind::kSub, 0, factor);
    const bool subtract = factor < 0 && negated && value_of(result) != 0;
    const ExprId scaled = exprs_.binary(ExprKind::kMul, term, constant(subtract ? *negated : factor));
    result = exprs_.binary(subtract ? ExprKind::kSub : ExprKind::kAdd, result, scaled);
  };
  // What is added comes first, since `8 - i` reads better than `i * -1 + 8`.
  for (const bool positive : {true, false}) {
    for (const auto& [term, factor] : sum.terms) {
      if ((factor > 0) == positive) append(term, factor);
    }
    if ((sum.constant > 0) == positive) append(constant(1), sum.constant);
  }
  return result;
}

ExprId Algebra::combine(ExprId a, int64_t factor, ExprId b) {
  if (value_of(b) == 0) return a;
  const ExprKind kind = factor > 0 ? ExprKind::kAdd : ExprKind::kSub;
  if (value_of(a) && value_of(b)) return exprs_.binary(kind, a, b);
  facts(a);
  const auto sum = sum_of(facts_[a].sum, factor, facts_[b].sum);
  return sum ? build(*sum) : exprs_.binary(kind, a, b);
}

ExprId Algebra::mul(ExprId a, ExprId b) {
  if (value_of(a) && value_of(b)) return exprs_.binary(ExprKind::kMul, a, b);
  if (value_of(a)) std::swap(a, b);
  const Bound factor = value_of(b);
  const auto sum = factor ? sum_of({}, *factor, facts(a).sum) : std::nullopt;
  return sum ? build(*sum) : exprs_.binary(ExprKind::kMul, a, b);
}

ExprId Algebra::min(ExprId a, ExprId b) {
  if (value_of(a)) std::swap(a, b);
  if (proves_at_most(a, b)) return a;
  return proves_at_most(b, a) ? b : exprs_.binary(ExprKind::kMin, a, b);
}

ExprId Algebra::max(ExprId a, ExprId b) {
  if (value_of(a)) std::swap(a, b);
  if (proves_at_most(b, a)) return a;
  return proves_at_most(a, b) ? b : exprs_.binary(ExprKind::kMax, a, b);
}

ExprId Algebra::product(const Extents& factors) {
  ExprId result = constant(1);
  for (const ExprId factor : factors) result = mul(result, factor);
  return result;
}

Extents Algebra::constants(const Dims& values) {
  Extents result;
  result.reserve(values.size());
  for (const int64_t value : values) result.push_back(constant(value));
  return result;
}

Extents Algebra::add(const Extents& a, const Extents& b) {
  Extents result = a;
  for (size_t i = 0; i < a.size(); ++i) result[i] = add(a[i], b[i]);
  return result;
}

Extents Algebra::sub(const Extents& a, const Extents& b) {
  Extents result = a;
  for (size_t i = 0; i < a.size(); ++i) result[i] = sub(a[i], b[i]);
  return result;
}

// A minimum or maximum is one of its two operands, so a proof for each is a proof. Where it can only make the
// sum larger than either operand would, one of the two is enough.
bool Algebra::proves_not_negative(const Sum& sum, int& steps) {
  const Range range = range_of(sum);
  if (range.least >= 0) return true;
  if ((range.most && *range.most < 0) || --steps < 0) return false;

  for (const bool one_is_enough : {false, true}) {
    for (const auto& term : sum.terms) {
      const ir::Expr& node = exprs_[term.first];
      if (node.kind != ExprKind::kMin && node.kind != ExprKind::kMax) continue;
      if (((node.kind == ExprKind::kMax) == (term.second > 0)) != one_is_enough) continue;
      const auto holds_for = [&](ExprId operand) {
        auto changed = sum_of(sum, term.second, facts_[operand].sum);
        if (changed) changed = sum_of(*changed, -1, {.terms = {term}});
        return changed && proves_not_negative(*changed, steps);
      };
      if (one_is_enough ? holds_for(node.a) || holds_for(node.b) : holds_for(node.a) && holds_for(node.b)) {
        return true;
      }
    }
  }
  return false;
}

bool Algebra::proves_at_most(ExprId a, ExprId b) {
  if (a == b) return true;
  if (value_of(a) && value_of(b)) return value_of(a) <= value_of(b);
  facts(a);
  const auto difference = sum_of(facts_[b].sum, -1, facts_[a].sum);
  int steps = kMaxProofSteps;
  return difference && proves_not_negative(*difference, steps);
}

std::optional<int64_t> Algebra::upper_bound(ExprId id) { return facts(id).range.most; }

}  // namespace flowverify::pypto
