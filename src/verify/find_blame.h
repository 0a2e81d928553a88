#pragma once

// The collective half of blame. compare/blame.h finds the suspects of one rank.

#include <memory>

#include "cases/plan.h"
#include "results/model.h"
#include "verify/execution.h"
#include "verify/stage_checker.h"

namespace flowverify::verify {

// Collective. Runs the last good program and the first bad one again, to find the operation at which they
// part. On rank 0 it marks the bad stage's operations and returns the blame. The caller must fill in its
// `last_good_stage`.
results::Blame find_blame(const Executor& executor, const cases::Plan& plan,
                          const std::shared_ptr<const ir::Program>& good, CheckedStage& bad);

}  // namespace flowverify::verify
