#pragma once

#include "ir/program.h"

namespace flowverify::fv {

// Takes the result from each wait and atomic whose value no expression uses. A value that nobody looks at
// cannot steer the program, so the analysis need not try the others that the read could have given.
void drop_unused_results(ir::Program& program);

}  // namespace flowverify::fv
