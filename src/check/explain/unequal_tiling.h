#pragma once

#include "base/finding.h"
#include "check/explain/describer.h"

namespace flowverify::check {

// In a language that gives each tile a counter, a signal and its wait must be cut into the same tiles.
// `event` is a signal or a wait. If none of the other kind on its counters has as many tiles as it has, this
// adds notes that say so, and returns true.
bool explain_unequal_tiling(const Describer& describer, EventRef event, Finding& finding);

}  // namespace flowverify::check
