#pragma once

// One rank's steps in one launch, in the order that its streams give them.

#include <functional>

#include "frontend/triton/lower/host_program.h"
#include "frontend/triton/lower/machine.h"

namespace flowverify::triton {

void lower_host_steps(Emitter& emit, Machine& machine, const RecordedStage& stage, int launch);

// Runs what `body` adds only where `index`, which says whose code it is, has this value.
void lower_alternative(Emitter& emit, ir::ExprId index, int64_t value, const std::function<void()>& body);

}  // namespace flowverify::triton
