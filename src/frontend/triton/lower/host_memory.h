#pragma once

// The steps of a host function that touch memory without a kernel of its own.

#include "frontend/triton/lower/emitter.h"
#include "frontend/triton/read/steps.h"

namespace flowverify::triton {

// `argument` is the buffer of the step's argument, whose type and shape must fit the step.
void lower_host_step(Emitter& emit, const HostStep::Input& input, ir::BufferId argument);
void lower_host_step(Emitter& emit, const HostStep::Output& output, ir::BufferId argument);

void lower_host_step(Emitter& emit, const HostStep::Copy& copy);
void lower_host_step(Emitter& emit, const HostStep::Fill& fill);
void lower_host_step(Emitter& emit, const HostStep::Compute& compute);
void lower_host_step(Emitter& emit, const HostStep::WriteWord& write);
void lower_host_step(Emitter& emit, const HostStep::WaitWord& wait);
void lower_host_step(Emitter& emit, const HostStep::Handshake& handshake);

// Whether PyTorch runs the step as a kernel, which a launch may overlap.
bool is_torch_kernel(const HostStep& step);

// The two halves of such a step. The first reads and computes, and gives what the second stores.
using HostWrites = std::vector<std::pair<MemoryView, ir::Operand>>;
HostWrites lower_host_reads(Emitter& emit, const HostStep& step);
void lower_host_writes(Emitter& emit, const HostWrites& writes);

}  // namespace flowverify::triton
