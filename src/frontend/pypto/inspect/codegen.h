#pragma once

#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/passes.h"
#include "frontend/pypto/read/release.h"

namespace flowverify::pypto {

// Some attributes tell PyPTO's code generator what the lowering works out for itself, such as which operand
// is broadcast. The device does what they say, so they must agree with the operands.
std::vector<Finding> check_codegen_attributes(const Function& function, const Progress& progress,
                                              const Release& release);

}  // namespace flowverify::pypto
