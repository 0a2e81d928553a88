#include "trace/formula.h"

#include <array>
#include <cstdlib>

#include "tensor/dtype.h"

namespace flowverify::trace {
namespace {

using Result = std::optional<int64_t>;
using enum ir::ExprKind;

Result evaluate_node(FormulaView formula, ir::ExprId id, int64_t value) {
  const ir::Expr& node = formula[id];
  if (node.kind == kConstant) return node.value;
  if (node.kind == kScalar) return value;
  const Result a = evaluate_node(formula, node.a, value);
  if (!a) return std::nullopt;
  if (node.kind == kNot) return *a == 0;
  if (node.kind == kNarrow) return ir::fits_in(*a, static_cast<DType>(node.value)) ? a : std::nullopt;
  if (node.kind == kSelect) return evaluate_node(formula, *a != 0 ? node.b : node.c, value);
  if ((node.kind == kAnd && *a == 0) || (node.kind == kOr && *a != 0)) return *a != 0;
  const Result b = evaluate_node(formula, node.b, value);
  return b ? ir::apply(node.kind, *a, *b) : std::nullopt;
}

// slope * value + offset
struct Line {
  int64_t slope = 0;
  int64_t offset = 0;
};

// Only for sums and differences of small numbers, which cannot overflow.
std::optional<Line> line_at(FormulaView formula, ir::ExprId id) {
  constexpr int64_t kLargest = int64_t{1} << 52;
  const ir::Expr& node = formula[id];
  if (node.kind == kScalar) return Line{1, 0};
  if (node.kind == kConstant && node.value >= -kLargest && node.value <= kLargest) return Line{0, node.value};
  if (node.kind != kAdd && node.kind != kSub) return std::nullopt;
  const std::optional<Line> a = line_at(formula, node.a);
  const std::optional<Line> b = line_at(formula, node.b);
  if (!a || !b) return std::nullopt;
  const int64_t sign = node.kind == kAdd ? 1 : -1;
  return Line{a->slope + sign * b->slope, a->offset + sign * b->offset};
}

// The test for whether the node is true.
std::optional<Test> test_at(FormulaView formula, ir::ExprId id) {
  const ir::Expr& node = formula[id];
  if (node.kind == kNot) {
    const auto inner =
        formula[node.a].kind == kScalar ? Test{ir::Comparison::kNotEqual, 0} : test_at(formula, node.a);
    return inner ? std::optional(negated(*inner)) : std::nullopt;
  }
  if (node.kind == kAnd || node.kind == kOr) {
    const auto first = test_at(formula, node.a);
    return first == test_at(formula, node.b) ? first : std::nullopt;
  }
  if (node.kind < kEqual || node.kind > kLessEqual) return std::nullopt;
  const std::optional<Line> left = line_at(formula, node.a);
  const std::optional<Line> right = line_at(formula, node.b);
  if (!left || !right || std::abs(left->slope - right->slope) != 1) return std::nullopt;
  const bool value_first = left->slope > right->slope;
  const int64_t bound = value_first ? right->offset - left->offset : left->offset - right->offset;
  if (node.kind == kLess)
    return inclusive({value_first ? ir::Comparison::kBelow : ir::Comparison::kAbove, bound});
  if (node.kind == kLessEqual)
    return Test{value_first ? ir::Comparison::kAtMost : ir::Comparison::kAtLeast, bound};
  return Test{node.kind == kEqual ? ir::Comparison::kEqual : ir::Comparison::kNotEqual, bound};
}

}  // namespace

std::optional<int64_t> evaluate(FormulaView formula, int64_t value) {
  return evaluate_node(formula, static_cast<ir::ExprId>(formula.size()) - 1, value);
}

std::optional<Test> as_test(FormulaView formula, int64_t result) {
  if (formula.back().kind == kScalar) return Test{ir::Comparison::kEqual, result};
  const auto test = test_at(formula, static_cast<ir::ExprId>(formula.size()) - 1);
  return test && result == 0 ? negated(*test) : test;
}

Test negated(Test test) {
  using enum ir::Comparison;
  constexpr std::array kOpposites{kBelow, kNotEqual, kEqual, kAbove, kAtMost, kAtLeast};
  return inclusive({kOpposites[static_cast<size_t>(test.comparison)], test.bound});
}

Test inclusive(Test test) {
  if (test.comparison == ir::Comparison::kAbove) return {ir::Comparison::kAtLeast, test.bound + 1};
  if (test.comparison == ir::Comparison::kBelow) return {ir::Comparison::kAtMost, test.bound - 1};
  return test;
}

}  // namespace flowverify::trace
