#include "frontend/pypto/inspect/inspector.h"

#include <algorithm>
#include <iterator>

#include "frontend/pypto/chip/check.h"

namespace flowverify::pypto {

std::vector<Finding> inspect_stage(const Recording& recording, const Bodies& bodies, const Progress& progress,
                                   FieldChecks& fields, const frontend::OrderJudge& judge) {
  // A tensor in the wrong memory also breaks the rules of the chip, so its finding comes first.
  std::vector<Finding> findings = fields.of_stage(bodies, progress);
  std::ranges::move(chip::check_stage(bodies, progress, chip::chip_of(recording), judge),
                    std::back_inserter(findings));
  return findings;
}

}  // namespace flowverify::pypto
