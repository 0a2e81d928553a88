#pragma once

// The search for a trigger: an input or a size that breaks a kernel whose own run showed no fault.
// docs/exploring.md describes it for users.

#include "fabric/fabric.h"
#include "results/model.h"
#include "verify/options.h"
#include "verify/run_case.h"

namespace flowverify::verify {

// Collective over exactly the case's ranks, and as `run_case` takes it. If the search finds a trigger, the
// result and `kept` are those of the case that shows it, which may have fewer ranks and has its own command.
results::Case run_and_explore(const cases::Case& spec, const Options& options, fabric::Fabric& fabric,
                              results::CaseData& kept, const StageStarts& stage_starts);

}  // namespace flowverify::verify
