#pragma once

// Proposes other values for a wait that the wrong signals can release.

#include <vector>

#include "check/explain/describer.h"
#include "check/help/edit.h"

namespace flowverify::check {

// `wait` was meant to need `signal`, which goes to the same counter. The proposals make its value grow with
// the launch and the innermost loop as the counter does, or make it count all the signals.
void propose_values(const Describer& describer, EventRef signal, EventRef wait,
                    std::vector<Remedy>& remedies);

}  // namespace flowverify::check
