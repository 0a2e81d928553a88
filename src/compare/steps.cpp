#include "compare/steps.h"

namespace flowverify::compare {

std::vector<View> values_of(const interp::Step& step) {
  if (step.results.empty()) return {step.inputs.begin(), step.inputs.end()};
  std::vector<View> values;
  values.reserve(step.results.size());
  for (const interp::Step::Result& result : step.results) values.push_back(result.view);
  return values;
}

std::vector<const ir::Region*> regions_written(const ir::Statement& statement) {
  std::vector<const ir::Region*> regions;
  if (const auto* compute = std::get_if<ir::Compute>(&statement.action)) {
    for (const ir::Region& output : compute->outputs) regions.push_back(&output);
  } else if (const auto* transfer = std::get_if<ir::Transfer>(&statement.action)) {
    if (transfer->kind == ir::Transfer::Kind::kGet) regions.push_back(&transfer->local);
  } else if (const auto* load = std::get_if<ir::Load>(&statement.action)) {
    regions.push_back(&load->output);
  } else if (const auto* load = std::get_if<ir::Load>(&statement.action)) {
    regions.push_back(&load->output);
  }
  return regions;
}

}  // namespace flowverify::compare
