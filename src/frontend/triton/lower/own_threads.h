#pragma once

// Code in which threads go their own ways, such as a spin on `flags + tid`. Each running thread becomes an
// agent, in which a value that differs by thread is that thread's scalar.

#include "frontend/triton/lower/context.h"

namespace flowverify::triton {

// Lowers the operation in that way if it needs it and allows it, and returns whether it did.
bool lower_in_own_threads(Context& context, const mlir::Operation& operation, const Rule& rule);

}  // namespace flowverify::triton
