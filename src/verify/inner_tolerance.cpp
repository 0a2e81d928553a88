#include "verify/inner_tolerance.h"

#include <algorithm>

namespace flowverify::verify {

compare::Tolerance inner_tolerance(const Plan& plan, const ir::Program& program, DType type) {
  compare::Tolerance loosest = compare::tolerance_for(type).for_elements_only();
  loosest.share = loosest.rtol;
  loosest.rule = plan.rule;
  for (size_t i = 0; i < plan.arguments.size(); ++i) {
    if (program.arguments[i].role == ir::Argument::Role::kIn) continue;
    const compare::Tolerance own = plan.tolerance_of(i);
    loosest.rtol = std::max(loosest.rtol, own.rtol);
    loosest.atol = std::max(loosest.atol, own.atol);
    loosest.share = std::max(loosest.share, own.share);
  }
  return loosest;
}

}  // namespace flowverify::verify
