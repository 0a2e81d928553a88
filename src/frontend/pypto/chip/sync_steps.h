#pragma once

#include <optional>

#include "frontend/pypto/chip/leaf.h"

namespace flowverify::pypto::chip {

// The step of an operation that sets a flag, waits for one or drains a pipe; nothing for any other. If the
// function is known to run on one `core`, the step does, whatever its own fields say.
std::optional<Step> sync_step(const Function& function, const Operation& operation, std::optional<Core> core);

}  // namespace flowverify::pypto::chip
