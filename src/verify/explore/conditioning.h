#pragma once

// Tells a kernel's fault from that of a hostile input. Ties, constants and extremes can leave the reference
// with no result, or with one that any other rounding would change, and a sound kernel then misses it.

#include "cases/rank_data.h"
#include "verify/execution.h"

namespace flowverify::verify {

// Collective. Whether a golden is NaN or infinite on some rank.
bool has_non_finite_golden(const cases::RankData& data, fabric::Fabric& fabric);

// Collective, and only rank 0's answer counts. Whether the finished run's outputs are wrong by far more than
// rounding, and by far more than the reference itself moves when its inputs move by a rounding or two.
bool is_plainly_wrong(const cases::Plan& plan, const cases::RankData& data, const Execution& run,
                      const Executor& executor);

}  // namespace flowverify::verify
