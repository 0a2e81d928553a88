#pragma once

#include <functional>
#include <vector>

#include "frontend/triton/lower/context.h"

namespace flowverify::triton {

// Lowers one side of a branch into the current block, and gives its results.
using BranchSide = std::function<std::vector<Value>()>;

// Lowers a branch in the form that its condition needs, and gives the merged results:
//
// - A constant takes only its side.
// - A scalar makes an If.
// - One that is known for each thread runs each side that has threads, one after the other.
// - In the region of a reduction, where nothing has an effect, both sides run for all lanes.
std::vector<Value> lower_branch(Context& context, const Value& condition, const BranchSide& then,
                                const BranchSide& otherwise);

}  // namespace flowverify::triton
