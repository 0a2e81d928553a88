#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "cases/plan.h"
#include "fabric/fabric.h"
#include "results/case_data.h"
#include "results/model.h"
#include "verify/coverage.h"
#include "verify/options.h"

namespace flowverify::verify {

using StageStarts = std::function<void(std::string_view name, int index, int count)>;

// A case's result, and what the search for a trigger needs of its run.
struct CaseOutcome {
  results::Case result;
  cases::Plan plan;
  // The first stage that ran, and the last if that differs. There are none if some run did not end.
  std::vector<std::shared_ptr<const ir::Program>> programs;
  bool last_is_covered = false;  // whether the lines of the last of them count toward coverage
  std::vector<Dims> shapes;      // of this rank's arguments
  int64_t work = 0;              // that a trial of those programs would be for this rank; see explore/work.h
  CoverageTally coverage;        // this rank's
};

// Collective over exactly the case's ranks. Only rank 0's `spec` is read, and only its result is whole.
// Bad input ends in the result's `input_error`, after any stages that could be checked.
CaseOutcome run_case(const cases::Case& spec, const Options& options, fabric::Fabric& fabric,
                     results::CaseData& kept, const StageStarts& stage_starts = {});

}  // namespace flowverify::verify
