#include "compare/kernel_tolerances.h"

#include <algorithm>

namespace flowverify::compare {

Tolerance KernelTolerances::inner(const ir::Program& program, DType type) const {
  Tolerance loosest = tolerance_for(type).for_elements_only();
  loosest.share = loosest.rtol;
  loosest.rule = rule;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (program.arguments[i].role == ir::Argument::Role::kIn) continue;
    const Tolerance& own = arguments[i];
    loosest.rtol = std::max(loosest.rtol, own.rtol);
    loosest.atol = std::max(loosest.atol, own.atol);
    loosest.share = std::max(loosest.share, own.share);
  }
  return loosest;
}

}  // namespace flowverify::compare
