#pragma once

// A kernel's own prints and saves come from one more run of its first stage, which nothing judges.

#include <string>

#include "base/bytes.h"
#include "frontend/front_end.h"
#include "results/model.h"
#include "verify/execution.h"

namespace flowverify::verify {

// What rank 0 tells the others of the first stage's prints. Both are empty if it has none.
struct PrintPlan {
  Bytes printing;       // a frontend::Printing
  std::string why_not;  // they cannot be run
  FLOWVERIFY_FIELDS(printing, why_not)
};

// `stages` must have reached the first stage. Nothing that is wrong with a print is thrown.
PrintPlan plan_prints(const frontend::Stages& stages);

// Collective. Rank 0's `result` gets the text. Tensors are saved below `folder`, unless that is empty.
// `should_finish` says whether the stage ran to its end without the prints.
void run_prints(const PrintPlan& plan, const Executor& executor, const std::string& folder,
                bool should_finish, results::Case& result);

}  // namespace flowverify::verify
