#pragma once

#include <span>

#include "check/analysis.h"
#include "results/model.h"
#include "verify/execution.h"
#include "verify/output_checker.h"

namespace flowverify::verify {

// Collective. Tries the remedies of a run's causes on its inputs, and gives the stage's findings those that
// work as help. Only rank 0's `causes` and `stage` are used.
void add_tested_help(const Executor& executor, const OutputChecker& outputs, const Execution& run,
                     std::span<const check::Cause> causes, results::Stage& stage);

}  // namespace flowverify::verify
