#include "trace/formula.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace flowverify::trace {
namespace {

ir::ExprId add_random_node(Formula& formula, std::mt19937& random, int depth) {
  using enum ir::ExprKind;
  constexpr std::array kOperators{kAdd,  kSub,       kMul, kMod, kEqual, kNotEqual,
                                  kLess, kLessEqual, kAnd, kOr,  kNot};
  ir::Expr node{.kind = random() % 2 == 0 ? kScalar : kConstant,
                .value = static_cast<int64_t>(random() % 7) - 3};
  if (depth > 0 && random() % 4 != 0) {
    node.kind = kOperators[random() % kOperators.size()];
    node.a = add_random_node(formula, random, depth - 1);
    if (node.kind != kNot) node.b = add_random_node(formula, random, depth - 1);
  }
  formula.push_back(node);
  return static_cast<ir::ExprId>(formula.size()) - 1;
}

TEST(Formula, ATestSaysJustWhatItsFormulaDoes) {
  std::mt19937 random(1);
  int tests = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    Formula formula;
    add_random_node(formula, random, 3);
    const std::optional<int64_t> result = evaluate(formula, static_cast<int64_t>(random() % 9) - 4);
    const std::optional<trace::Test> test = result ? as_test(formula, *result) : std::nullopt;
    if (!test) continue;
    ++tests;
    for (int64_t value = -20; value <= 20; ++value) {
      ASSERT_EQ(holds(value, test->comparison, test->bound), evaluate(formula, value) == result) << trial;
      ASSERT_NE(holds(value, negated(*test).comparison, negated(*test).bound),
                evaluate(formula, value) == result);
    }
  }
  EXPECT_GT(tests, 1000);
}

}  // namespace
}  // namespace flowverify::trace
