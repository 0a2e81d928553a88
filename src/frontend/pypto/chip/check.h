#pragma once

// Checks what PyPTO's late passes decide: buffers, addresses, the order of issue, flags and workspace. None
// of it shows in the program that a stage is lowered to. Each leaf is checked once, however often it is
// called.

#include <optional>
#include <vector>

#include "base/finding.h"
#include "frontend/order_judge.h"
#include "frontend/pypto/chip/chips.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/passes.h"

namespace flowverify::pypto::chip {

// Without a `chip`, what depends on one is reported as unchecked.
std::vector<Finding> check_stage(const Bodies& bodies, const Progress& progress,
                                 const std::optional<Chip>& chip, const frontend::OrderJudge& judge);

}  // namespace flowverify::pypto::chip
