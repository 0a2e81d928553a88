#pragma once

// A mix leaf is split into parts for the cube core and the vector cores. They are called together, and pass
// tensors that are neither incasts nor outcasts.

#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

struct LeafCall {
  const Operation* call = nullptr;
  const Function* callee = nullptr;  // null if it is missing
};

// The calls that run together. Any other call is a group of one.
std::vector<std::vector<const Operation*>> group_mix_calls(std::vector<LeafCall> calls);

// Throws a GraphFault unless flags order each part's reads after the writes of the others, without a
// deadlock.
void check_mix_flags(const std::vector<const Function*>& parts);

}  // namespace flowverify::pypto
