#pragma once

#include "frontend/front_end.h"

namespace flowverify::triton {

// Recordings of host functions that launch Triton kernels.
extern const frontend::FrontEnd kFrontEnd;

}  // namespace flowverify::triton
