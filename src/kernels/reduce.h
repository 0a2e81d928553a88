#pragma once

#include <cstdint>

#include "tensor/view.h"

namespace flowverify::kernels {

enum class Reduction : uint8_t { kSum, kProd, kMax, kMin, kAny, kAll, kNanMax, kNanMin };

// `out` has the shape of `in` with `axis` (from 0) either of size 1 or left out, and does not overlap it. The
// working type and the rules for NaN are those of elementwise.h. An empty axis gives the identity: for kMax
// and kMin, an infinity or the end of the output's range. kNanMax and kNanMin pass over NaN, which for floats
// is their identity.
//
// The order of a sum or product depends only on the length of the axis, never on strides or on the CPU.
void reduce(Reduction reduction, const View& in, int axis, const View& out);

}  // namespace flowverify::kernels
