#pragma once

// One stage of a recording as a program, in which each rank runs its own steps.

#include <span>
#include <vector>

#include "frontend/triton/kernel_files.h"
#include "frontend/triton/read/manifest.h"
#include "ir/program.h"

namespace flowverify::triton {

struct RecordedStage {
  const Manifest& manifest;
  std::vector<StageKernel> kernels;
  std::span<const frontend::Types> arguments;  // by rank, with one type for each of the manifest's
};

// The program runs the first `launches` of those that were recorded. Throws InputError.
ir::Program lower_recording(const RecordedStage& stage, int launches);

}  // namespace flowverify::triton
