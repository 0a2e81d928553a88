#pragma once

// Checks what a stage says beyond the program that it is lowered to. These checks need no data and no ranks.

#include <vector>

#include "base/finding.h"
#include "frontend/order_judge.h"
#include "frontend/pypto/inspect/field_checks.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/passes.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto {

std::vector<Finding> inspect_stage(const Recording& recording, const Bodies& bodies, const Progress& progress,
                                   FieldChecks& fields, const frontend::OrderJudge& judge);

}  // namespace flowverify::pypto
