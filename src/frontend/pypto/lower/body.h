#pragma once

// Lowers a body's operations, with the leaves that it calls inlined.

#include <string>

#include "frontend/pypto/lower/frame.h"
#include "frontend/pypto/read/callees.h"

namespace flowverify::pypto {

// `line` stands for operations that have none near them.
ir::Body lower_body(Stage& stage, const std::string& name, const std::vector<Function>& functions,
                    const Callees& callees, Line line);

}  // namespace flowverify::pypto
