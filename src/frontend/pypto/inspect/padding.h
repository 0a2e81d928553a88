#pragma once

#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/passes.h"

namespace flowverify::pypto {

// A raw shape gives the strides of a tile on the chip. From PadLocalBuffer on, it must be padded to the
// blocks that the chip's instructions work on.
std::vector<Finding> check_padding(const Function& function, const Progress& progress);

}  // namespace flowverify::pypto
