#include "frontend/triton/kernel_files.h"

#include <algorithm>

#include "base/error.h"
#include "frontend/triton/lower/context.h"

namespace flowverify::triton {
namespace {

using OperationTest = bool (*)(const Kernel& kernel, const mlir::Operation& operation);

const mlir::Operation* first_operation_in(const Kernel& kernel, const mlir::Region& region,
                                          OperationTest test);

// It may be the operation itself.
const mlir::Operation* first_operation_from(const Kernel& kernel, const mlir::Operation& operation,
                                            OperationTest test) {
  if (test(kernel, operation)) return &operation;
  for (const mlir::Region& region : operation.regions) {
    if (const mlir::Operation* found = first_operation_in(kernel, region, test)) return found;
  }
  return nullptr;
}

const mlir::Operation* first_operation_in(const Kernel& kernel, const mlir::Region& region,
                                          OperationTest test) {
  for (const mlir::Block& block : region) {
    for (const mlir::Operation& operation : block.operations) {
      if (const mlir::Operation* found = first_operation_from(kernel, operation, test)) return found;
    }
  }
  return nullptr;
}

bool assembly_mentions(const mlir::Operation& operation, std::string_view text) {
  const mlir::Attribute* assembly = operation.attribute("asm_string");
  return assembly != nullptr && assembly->text.find(text) != std::string::npos;
}

bool lacks_a_rule(const Kernel& /*kernel*/, const mlir::Operation& operation) {
  return rule_for(operation.name) == nullptr;
}

bool is_volatile_scalar_load(const Kernel& kernel, const mlir::Operation& operation) {
  return assembly_mentions(operation, "ld.volatile") ||
         (operation.name == "tt.load" && operation.number("isVolatile") == 1 && !operation.results.empty() &&
          kernel.types[operation.results[0]].shape.empty());
}

// Older releases of Triton spell these two as inline assembly.
bool lets_dependents_start(const Kernel& /*kernel*/, const mlir::Operation& operation) {
  return operation.name == "tt.grid_dependency_launch_dependents" ||
         assembly_mentions(operation, "griddepcontrol.launch_dependents");
}

bool always_waits_for_earlier_grid(const mlir::Operation& operation) {
  return operation.name == "tt.grid_dependency_wait" ||
         (assembly_mentions(operation, "griddepcontrol.wait") && !assembly_mentions(operation, "@"));
}

// Only the first block of a region is sure to run.
bool waits_first_in(const Kernel& kernel, const mlir::Region& region) {
  if (region.empty()) return false;
  for (const mlir::Operation& operation : region.front().operations) {
    if (operation.name == kInlinedBody && !operation.regions.empty() &&
        waits_first_in(kernel, operation.regions[0]))
      return true;
    if (first_operation_from(kernel, operation, lets_dependents_start) != nullptr) return false;
    if (always_waits_for_earlier_grid(operation)) return true;
  }
  return false;
}

KernelFile kernel_file_from(const std::string& text, const std::string& path) {
  KernelFile file{.path = path, .kernel = prepare(mlir::parse_module(text, path), path)};
  const Kernel& kernel = file.kernel;
  if (kernel.body.empty()) refuse("{}: the kernel has no body", path);
  for (const mlir::ValueId id : kernel.body.front().arguments) file.parameters.push_back(kernel.types[id]);
  if (const mlir::Operation* operation = first_operation_in(kernel, kernel.body, lacks_a_rule))
    file.unmodelled = operation->name;
  file.has_volatile_spin = first_operation_in(kernel, kernel.body, is_volatile_scalar_load) != nullptr;
  file.waits_before_dependents_start = waits_first_in(kernel, kernel.body);
  return file;
}

}  // namespace

const KernelFile& KernelFiles::read(const std::string& path) {
  auto known = read_.find(path);
  if (known == read_.end())
    known =
        read_.emplace(path, kernel_file_from(files_.read(path), frontend::shown_path(files_, path))).first;
  return known->second;
}

std::vector<StageKernel> KernelFiles::at_stage(const Manifest& manifest, size_t stage) {
  std::vector<StageKernel> kernels;
  kernels.reserve(manifest.kernels.size());
  for (const Manifest::Kernel& kernel : manifest.kernels) {
    const KernelFile& file = read(kernel.files.at(stage));
    kernels.push_back({&file, file.parameters != read(kernel.files.front()).parameters});
  }
  return kernels;
}

}  // namespace flowverify::triton
