#pragma once

#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// The raw tensors in which a function may fill two different tensors that have elements in common. One then
// replaces the other, so it matters when each is written and read.
std::vector<Magic> overlaid_raws(const Function& function);

}  // namespace flowverify::pypto
