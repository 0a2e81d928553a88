#include "program.h"

namespace flowverify::word_judge {

int Number::evaluate(int value_of_variable, int launch) const {
  const int term = (variable == kNone ? 0 : factor * value_of_variable) + per_launch * launch + turn;
  return constant + (modulus == 0 ? term : (term % modulus + modulus) % modulus);
}

bool holds(int left, Comparison comparison, int right) {
  switch (comparison) {
    case Comparison::kEqual: return left == right;
    case Comparison::kUnequal: return left != right;
    case Comparison::kBelow: return left < right;
    case Comparison::kAtMost: return left <= right;
    case Comparison::kAbove: return left > right;
    case Comparison::kAtLeast: return left >= right;
  }
  return false;
}

}  // namespace flowverify::word_judge
