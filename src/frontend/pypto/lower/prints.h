#pragma once

// The operations that `pass_verify_print` and `pass_verify_save` make, to probes.

#include "frontend/pypto/lower/frame.h"

namespace flowverify::pypto {

bool is_print(const Operation& operation);
bool has_prints(const Bodies& bodies);

// Adds the print to Stage::printing, which must not be null. Nothing depends on the statements that it adds.
void lower_print(Part& part, const Operation& operation);

}  // namespace flowverify::pypto
