#pragma once

#include "frontend/front_end.h"

namespace flowverify::pypto {

// A recording of a PyPTO kernel. It has a stage for each pass of the compiler.
extern const frontend::FrontEnd kFrontEnd;

}  // namespace flowverify::pypto
