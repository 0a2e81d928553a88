#pragma once

#include "frontend/front_end.h"

namespace flowverify::fv {

// A kernel written in `.fv`. Each later stage is another `.fv` file.
extern const frontend::FrontEnd kFrontEnd;

}  // namespace flowverify::fv
