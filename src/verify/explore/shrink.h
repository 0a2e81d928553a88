#pragma once

#include "verify/explore/trigger_search.h"

namespace flowverify::verify {

// A trial with the fewest ranks, the smallest parameters and the plainest input that still shows the same
// finding, as far as the budget goes.
Trial shrink(const Trigger& found, SearchSpace& space, const RunTrial& run, Budget budget);

}  // namespace flowverify::verify
