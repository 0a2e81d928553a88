#pragma once

#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// Some assembles move nothing, so a tile graph computes the same without them. But later passes follow them
// to find where a tensor lies. This reports those that are missing, at the stage that lost them.
std::vector<Finding> check_connections(const Function& function);

}  // namespace flowverify::pypto
