#pragma once

#include <functional>
#include <string_view>

#include "cases/case.h"
#include "fabric/fabric.h"
#include "results/case_data.h"
#include "results/model.h"
#include "verify/options.h"

namespace flowverify::verify {

using StageStarts = std::function<void(std::string_view name, int index, int count)>;

// Collective over exactly the case's ranks. Only rank 0's `spec` is read, and only its result is whole.
// Bad input ends in the result's `input_error`, after any stages that could be checked.
results::Case run_case(const cases::Case& spec, const Options& options, fabric::Fabric& fabric,
                       results::CaseData& kept, const StageStarts& stage_starts = {});

}  // namespace flowverify::verify
