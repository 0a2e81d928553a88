#pragma once

#include <vector>

#include "base/finding.h"
#include "frontend/pypto/inspect/known_values.h"
#include "frontend/pypto/read/callees.h"
#include "frontend/pypto/read/passes.h"
#include "frontend/pypto/read/release.h"

namespace flowverify::pypto {

// The lowering finds a tensor in global memory by the operands of copies and calls. The device finds it by an
// address and a raw shape, from the copy's `attr` and the call's arguments. The two must agree.
std::vector<Finding> check_copies(const std::vector<Function>& body, const Callees& callees,
                                  const ArgumentShapes& shapes, const Progress& progress,
                                  const Release& release);

}  // namespace flowverify::pypto
