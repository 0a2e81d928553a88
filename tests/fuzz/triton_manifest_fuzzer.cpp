// The input is a manifest for the kernels of tests/frontend/triton/every_step, which is also the seed. It
// must give either an InputError, or stages that are run and analysed to an end.

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "check/analysis.h"
#include "frontend/listing.h"
#include "frontend/triton/every_step.h"
#include "interp/run.h"

namespace flowverify {
namespace {

constexpr int64_t kMaxSteps = 2000;
constexpr double kMaxElements = 1 << 16;

// A large tensor or grid is no fault, but it leaves the fuzzer no time for anything else.
bool is_small(const ir::Program& program) {
  return std::ranges::all_of(program.statements, [&](const ir::Statement& statement) {
    std::vector<ir::ExprId> sizes;
    if (const auto* declare = std::get_if<ir::Declare>(&statement.action))
      sizes = declare->shape.value_or(sizes);
    if (const auto* store = std::get_if<ir::Store>(&statement.action)) sizes = store->to.shape;
    if (const auto* agents = std::get_if<ir::Parallel>(&statement.action)) sizes = {agents->end};
    double elements = 1;
    for (const ir::ExprId size : sizes)
      elements *= static_cast<double>(std::max<int64_t>(program.exprs.constant_value(size).value_or(1), 1));
    return elements <= kMaxElements;
  });
}

void run_program(const ir::Program& program) {
  std::vector<trace::Trace> traces(program.ranks);
  fabric::run_in_process(program.ranks, [&](fabric::Fabric& fabric) {
    interp::Arguments arguments;
    for (const ir::TensorType& type : triton::types_of_every_step())
      arguments.push_back(zero_tensor(type.type, type.shape));
    traces[fabric.rank()] =
        interp::run(program, std::span(&arguments, 1), fabric, {.max_steps = kMaxSteps}).trace;
  });
  check::analyse(program, traces);
}

void lower_and_run(const std::string& manifest) {
  const std::unique_ptr<frontend::Kernel> kernel = triton::open_every_step(manifest);
  const frontend::Lowered lowered = kernel->lower({});
  for (size_t stage = 0; stage < kernel->stage_names().size() && kernel->is_recorded(stage); ++stage) {
    const std::optional<ir::Program> program = lowered.stages->advance_to(stage);
    if (!program) continue;
    frontend::listing_of(*program);
    if (program->unsupported.empty() && is_small(*program)) run_program(*program);
  }
}

}  // namespace
}  // namespace flowverify

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    flowverify::lower_and_run({reinterpret_cast<const char*>(data), size});
  } catch (const flowverify::InputError&) {
    return 0;
  }
  return 0;
}
