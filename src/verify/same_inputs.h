#pragma once

// When every rank has the same inputs, data that comes from the wrong peer looks just like the right data.

#include <optional>

#include "base/finding.h"
#include "cases/plan.h"
#include "cases/rank_data.h"
#include "fabric/fabric.h"
#include "results/model.h"

namespace flowverify::verify {

// Collective. Gives rank 0 the warning if the kernel has inputs, and all are the same on all of several
// ranks.
std::optional<Finding> same_inputs_warning(const cases::Plan& plan, const cases::Launches& inputs,
                                           fabric::Fabric& fabric);

bool moves_data_between_ranks(const results::Stage& stage);

}  // namespace flowverify::verify
