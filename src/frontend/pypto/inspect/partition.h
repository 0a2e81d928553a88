#pragma once

#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/passes.h"

namespace flowverify::pypto {

// Each subgraph must be able to become a leaf, and each leaf must be able to run on one of the chip's cores.
// `cores_cooperate` is whether its cube and vector cores can share a leaf. For a partition that makes ranks
// wait for each other, see lower/partition_order.h.
std::vector<Finding> check_partition(const Function& function, const Progress& progress,
                                     bool cores_cooperate);

}  // namespace flowverify::pypto
