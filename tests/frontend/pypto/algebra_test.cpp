#include "frontend/pypto/lower/algebra.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace flowverify::pypto {
namespace {

using Inputs = std::array<int64_t, 2>;

int64_t evaluate(const ir::Exprs& exprs, ExprId id, const Inputs& inputs) {
  const ir::Expr& node = exprs[id];
  if (node.kind == ir::ExprKind::kConstant) return node.value;
  if (node.kind == ir::ExprKind::kScalar) return inputs[node.value];
  return ir::apply(node.kind, evaluate(exprs, node.a, inputs), evaluate(exprs, node.b, inputs)).value();
}

ExprId unknown(Algebra& algebra, int number) {
  return algebra.exprs().make({.kind = ir::ExprKind::kScalar, .value = number});
}

// The same random expression, simplified and as it was written.
std::pair<ExprId, ExprId> random_expression(Algebra& algebra, std::mt19937& random, int depth) {
  if (depth == 0 || random() % 5 == 0) {
    const int pick = static_cast<int>(random() % 9);
    const ExprId leaf = pick < 4 ? unknown(algebra, pick % 2) : algebra.constant(pick - 5);
    return {leaf, leaf};
  }
  const auto [a, plain_a] = random_expression(algebra, random, depth - 1);
  const auto [b, plain_b] = random_expression(algebra, random, depth - 1);
  using enum ir::ExprKind;
  switch (random() % 5) {
    case 0: return {algebra.add(a, b), algebra.exprs().binary(kAdd, plain_a, plain_b)};
    case 1: return {algebra.sub(a, b), algebra.exprs().binary(kSub, plain_a, plain_b)};
    case 2: return {algebra.mul(a, b), algebra.exprs().binary(kMul, plain_a, plain_b)};
    case 3: return {algebra.min(a, b), algebra.exprs().binary(kMin, plain_a, plain_b)};
    default: return {algebra.max(a, b), algebra.exprs().binary(kMax, plain_a, plain_b)};
  }
}

TEST(Algebra, SimplifiesAndProvesOnlyWhatIsTrue) {
  std::mt19937 random(1);
  int proofs = 0;
  for (int round = 0; round < 2000; ++round) {
    Algebra algebra;
    const auto [a, plain_a] = random_expression(algebra, random, 3);
    const auto [b, plain_b] = random_expression(algebra, random, 3);
    const bool proved = algebra.proves_at_most(a, b);
    const auto bound = algebra.upper_bound(a);
    proofs += proved ? 1 : 0;
    for (int64_t point = 0; point < 81; ++point) {
      const Inputs inputs{point / 9 - 4, point % 9 - 4};
      const int64_t value = evaluate(algebra.exprs(), plain_a, inputs);
      ASSERT_EQ(evaluate(algebra.exprs(), a, inputs), value);
      ASSERT_TRUE(!proved || value <= evaluate(algebra.exprs(), plain_b, inputs));
      ASSERT_LE(value, bound.value_or(value));
    }
  }
  EXPECT_GT(proofs, 100);
}

TEST(Algebra, ProvesThatATailFitsItsTile) {
  Algebra algebra;
  const ExprId size = unknown(algebra, 0);
  const ExprId start = algebra.mul(unknown(algebra, 1), algebra.constant(8));
  const ExprId tail = algebra.sub(algebra.min(algebra.add(start, algebra.constant(8)), size), start);
  EXPECT_TRUE(algebra.proves_at_most(tail, algebra.constant(8)));
  EXPECT_FALSE(algebra.proves_at_most(tail, algebra.constant(7)));
  EXPECT_EQ(algebra.sub(algebra.add(size, start), size), start);
}

}  // namespace
}  // namespace flowverify::pypto
