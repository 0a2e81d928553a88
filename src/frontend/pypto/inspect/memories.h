#pragma once

#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/passes.h"

namespace flowverify::pypto {

// Whether it only selects or places a part of a tensor. Until GenerateMoveOp makes copies of them, such
// operations also take data from one memory to another.
bool is_view_or_assemble(const Operation& operation);

// Each operand must be in a memory that its operation can use. `cores_cooperate` is whether the chip's cube
// and vector cores can share a leaf, and reach each other's memories.
std::vector<Finding> check_memories(const Function& function, const Progress& progress, bool cores_cooperate);

}  // namespace flowverify::pypto
