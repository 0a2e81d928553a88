#pragma once

#include <vector>

#include "verify/case.h"
#include "verify/options.h"

namespace flowverify::verify {

// The cases that the options ask for, with the options laid over them. Each has an `error`, or is
// `skipped`, or else has its number of ranks, which rank_count.h chooses from the `available` ones. Throws
// InputError for a name, a stage or a parameter that fits no case.
std::vector<Case> select_cases(const Options& options, int available);

}  // namespace flowverify::verify
