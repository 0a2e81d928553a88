#pragma once

#include "compare/tolerance.h"
#include "ir/program.h"
#include "verify/plan.h"

namespace flowverify::verify {

// The tolerance of a value inside a kernel: the loosest of the program's outputs, widened to what a re-tiled
// sum of that type can change.
compare::Tolerance inner_tolerance(const Plan& plan, const ir::Program& program, DType type);

}  // namespace flowverify::verify
