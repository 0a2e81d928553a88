#pragma once

#include "frontend/pypto/lower/lowering.h"

namespace flowverify::pypto {

// Adds an ir::Probe for each result of an operation that has just been lowered. Tokens and windows get none.
// No other statement depends on a probe.
void add_probes(Lowering& op);

}  // namespace flowverify::pypto
