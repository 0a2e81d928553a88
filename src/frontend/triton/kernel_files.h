#pragma once

// The kernels of a recording, stage by stage, with what must be known of each before it is lowered.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontend/triton/prepare/prepare.h"
#include "frontend/triton/read/manifest.h"

namespace flowverify::triton {

struct KernelFile {
  std::string path;  // as messages name it
  Kernel kernel;
  std::vector<mlir::Type> parameters;
  std::optional<std::string> unmodelled;  // the name of its first operation that has no rule
  bool has_volatile_spin = false;         // see Machine
  // Every program calls `gdc_wait` before it lets the next kernel start, so that one cannot start until the
  // kernel before this one has ended.
  bool waits_before_dependents_start = false;
};

struct StageKernel {
  const KernelFile* file = nullptr;
  bool has_other_parameters = false;  // than in the first stage, for which the launches give their arguments
};

// Reads each file when it is first needed, and only once.
class KernelFiles {
 public:
  explicit KernelFiles(frontend::Files files) : files_(std::move(files)) {}

  // One for each kernel of the manifest. The stage must have been recorded.
  std::vector<StageKernel> at_stage(const Manifest& manifest, size_t stage);

 private:
  const KernelFile& read(const std::string& path);

  frontend::Files files_;
  std::map<std::string, KernelFile> read_;
};

}  // namespace flowverify::triton
