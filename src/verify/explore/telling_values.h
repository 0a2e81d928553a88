#pragma once

#include <cstdint>
#include <vector>

#include "verify/explore/search_space.h"

namespace flowverify::verify {

// The values of a parameter at which a kernel is likeliest to break, up to `highest`: the edges of its range,
// and then those at and beside the multiples of the kernel's constants. The likeliest come first. The
// kernel's requirements may exclude some.
std::vector<int64_t> telling_values(const frontend::RangedParameter& parameter, int64_t highest,
                                    const ir::Program& program);

}  // namespace flowverify::verify
