#pragma once

#include <string>

#include "base/bytes.h"
#include "results/case_data.h"
#include "results/model.h"
#include "verify/execution.h"

namespace flowverify::verify {

// A stage as frontend::Stages::probed_program gives it.
struct ProbedStage {
  std::string same_as;  // the earlier stage whose probed program this one repeats
  Bytes program;        // encoded; empty for a repeat, and for a stage that has none
  FLOWVERIFY_FIELDS(same_as, program)
};

// Collective. Runs the probed program that rank 0 gives, and keeps what its probes show in `stage`. That run
// is not judged, so the stage's verdict is the same with it and without it.
void record_probes(ProbedStage probed, const Executor& executor, results::CaseData& kept,
                   results::Stage& stage);

}  // namespace flowverify::verify
