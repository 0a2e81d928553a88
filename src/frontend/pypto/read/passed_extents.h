#pragma once

#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// An operation such as EXPAND gets its valid extents from each call of its leaf. From InferParamIndex on, the
// dump shows only an attribute with those of one call, and not which arguments they are.
//
// This looks for the arguments that equal the attribute in some call, and points the attribute at them. If it
// finds several that differ in another call, it sets the leaf's `has_ambiguous_extents`.
void point_extents_at_arguments(std::vector<Function>& body);

}  // namespace flowverify::pypto
