#pragma once

#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// Generated code gives each tile the `datatype` of its raw tensor. An instruction that converts nothing must
// therefore find one type on both sides, or the device takes the bits of one for the other.
std::vector<Finding> check_element_types(const Function& function);

}  // namespace flowverify::pypto
