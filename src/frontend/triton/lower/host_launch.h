#pragma once

// One launch of a kernel: its grid, and the arguments that the host gave it.

#include <optional>
#include <string>

#include "frontend/triton/kernel_files.h"
#include "frontend/triton/lower/machine.h"

namespace flowverify::triton {

// Why the kernel cannot take these arguments, if it cannot.
std::optional<std::string> misfit_of_arguments(const HostStep::Launch& step, const KernelFile& file);

// Each program of the grid is an agent. The arguments must fit, and the emitter be at the host's line.
void lower_launch(Emitter& emit, Machine& machine, const HostStep::Launch& step,
                  const Manifest::Kernel& entry, const KernelFile& file);

}  // namespace flowverify::triton
