#pragma once

// A formula is an integer function of the value that one read of a counter gave, such as `value / 8`. With
// formulas a trace says what a program did with that value, so that `check` can tell whether another value
// would have led to the same.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/expr.h"
#include "ir/words.h"

namespace flowverify::trace {

// The operands of a node are positions of earlier nodes, and the last node is the result. A kScalar node is
// the value that was read. No node reads a tensor, a rank or a launch.
using Formula = std::vector<ir::Expr>;
using FormulaView = std::span<const ir::Expr>;

// Nothing if the arithmetic overflows or divides by zero.
std::optional<int64_t> evaluate(FormulaView formula, int64_t value);

// `value >= 3` is {kAtLeast, 3}.
struct Test {
  ir::Comparison comparison = ir::Comparison::kAtLeast;
  int64_t bound = 0;
  bool operator==(const Test&) const = default;
};

// The test that a value meets just when the formula gives `result` for it, if one comparison with a constant
// can say that. It is never kAbove or kBelow.
std::optional<Test> as_test(FormulaView formula, int64_t result);

// The same test, without kAbove and kBelow.
Test inclusive(Test test);
Test negated(Test test);  // also without those

}  // namespace flowverify::trace
