#pragma once

// Lowers a body's operations, with the leaves that it calls inlined.

#include <map>
#include <string>

#include "frontend/pypto/lower/frame.h"

namespace flowverify::pypto {

// The leaves of all of a stage's bodies, by hash.
using Leaves = std::map<std::string_view, const Function*>;

Leaves leaves_of(const Bodies& bodies);

// `line` stands for operations that have none near them.
ir::Body lower_body(Stage& stage, const std::string& name, const std::vector<Function>& functions,
                    const Leaves& leaves, Line line);

}  // namespace flowverify::pypto
