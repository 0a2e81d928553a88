#pragma once

// Adds to the findings of wrong and of never-written data where that data came from.

#include <span>
#include <vector>

#include "cases/plan.h"
#include "compare/mismatch.h"
#include "results/model.h"
#include "verify/execution.h"

namespace flowverify::verify {

struct TraceBackInputs {
  const cases::Plan& plan;
  const cases::RankData& data;
  const Executor& executor;
  const Execution& run;
  std::span<const compare::Mismatch> own;  // this rank's
  std::span<const compare::Mismatch> all;  // on rank 0, those of every rank
};

// Collective. Only rank 0's `findings` are read and changed. It runs the program again, and the reference
// too. Returns whether there was a finding to trace.
bool trace_back(const TraceBackInputs& inputs, std::vector<results::Judged>& findings);

}  // namespace flowverify::verify
