#pragma once

// Checks what a stage says beyond the program that it is lowered to. These checks need no data and no ranks.

#include <vector>

#include "base/finding.h"
#include "frontend/order_judge.h"
#include "frontend/pypto/inspect/passes.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

class Inspector {
 public:
  std::vector<Finding> inspect(const Bodies& bodies, const Progress& progress,
                               const frontend::OrderJudge& judge);
};

}  // namespace flowverify::pypto
