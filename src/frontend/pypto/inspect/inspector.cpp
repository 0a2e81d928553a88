#include "frontend/pypto/inspect/inspector.h"

#include "frontend/pypto/chip/check.h"

namespace flowverify::pypto {

std::vector<Finding> inspect_stage(const Recording& recording, const Bodies& bodies, const Progress& progress,
                                   const frontend::OrderJudge& judge) {
  return chip::check_stage(bodies, progress, chip::chip_of(recording), judge);
}

}  // namespace flowverify::pypto
