#pragma once

// A mix leaf is split into parts for the cube core and the vector cores. They are called together, and pass
// tensors that are neither incasts nor outcasts. The lowering orders their operations by those tensors, as in
// any other leaf. Whether the flags between the cores give that order is checked in chip/.

#include <string_view>
#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// The name of the leaf that a function is a part of, or nothing if it is no part.
std::string_view mix_leaf_of(std::string_view name);

struct LeafCall {
  const Operation* call = nullptr;
  const Function* callee = nullptr;  // null if it is missing
};

// The calls that run together. Any other call is a group of one.
std::vector<std::vector<const Operation*>> group_mix_calls(std::vector<LeafCall> calls);

}  // namespace flowverify::pypto
