#pragma once

// Ranks may give an argument different sizes. Its common shape has kUnknownSize on each axis where they do.

#include "tensor/dims.h"

namespace flowverify::ir {

// Whether one rank's shape agrees with the common one.
bool fits(const Dims& shape, const Dims& common);

// Forgets each size of the common shape that this rank's shape does not share.
void widen_to_fit(const Dims& shape, Dims& common);

}  // namespace flowverify::ir
