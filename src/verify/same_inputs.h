#pragma once

// When every rank has the same inputs, data that comes from the wrong peer looks just like the right data.

#include <optional>

#include "base/finding.h"
#include "fabric/fabric.h"
#include "results/model.h"
#include "verify/data.h"
#include "verify/plan.h"

namespace flowverify::verify {

// Collective. Gives rank 0 the warning if the kernel has inputs, and all are the same on all of several
// ranks.
std::optional<Finding> same_inputs_warning(const Plan& plan, const Launches& inputs, fabric::Fabric& fabric);

bool moves_data_between_ranks(const results::Stage& stage);

}  // namespace flowverify::verify
