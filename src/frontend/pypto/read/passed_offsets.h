#pragma once

#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// On the device, a view of global memory inside a leaf lies where each call's arguments put it. The dump may
// give such a view only a constant offset, which is that of one of the leaf's calls. Which arguments are the
// view's shows in its valid extents, until InferParamIndex rewrites those.
//
// This points the offsets of such views at their arguments. It tells whether it needed the body's earlier
// form.
bool point_views_at_arguments(const std::vector<Function>& earlier, std::vector<Function>& body);

// A leaf that has several calls, and such a view whose offset is still a constant. Null if there is none.
const Function* shared_leaf_with_constant_view(const Bodies& bodies);

}  // namespace flowverify::pypto
