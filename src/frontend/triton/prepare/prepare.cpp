#include "frontend/triton/prepare/prepare.h"

#include "frontend/triton/prepare/steps.h"

namespace flowverify::triton {
namespace preparing {
namespace {

// Real kernels need one round or two. The bound keeps the time linear for any other.
constexpr int kForwardingRounds = 16;

void simplify(Kernel& kernel) {
  remove_dead_code(kernel);
  for (int round = 0; round < kForwardingRounds && forward_values(kernel); ++round) remove_dead_code(kernel);
}

void make_spins_plain(Kernel& kernel) {
  bool has_while = false;
  for_each_operation(kernel.body,
                     [&](const Operation& each) { has_while = has_while || each.name == "scf.while"; });
  if (!has_while) return;
  for (const auto step : {merge_first_looks, rotate_spins, hoist_from_spins, make_polls}) {
    if (step(kernel)) simplify(kernel);
  }
}

}  // namespace
}  // namespace preparing

Kernel prepare(mlir::Module module, const std::string& file) {
  preparing::check_structure(module, file);
  Kernel kernel = preparing::inline_calls(module, file);
  preparing::simplify(kernel);
  if (preparing::flatten_long_shapes(kernel)) preparing::simplify(kernel);
  preparing::make_spins_plain(kernel);
  return kernel;
}

}  // namespace flowverify::triton
