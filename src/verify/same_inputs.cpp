#include "verify/same_inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string_view>

#include "fabric/lockstep.h"

namespace flowverify::verify {

std::optional<Finding> same_inputs_warning(const cases::Plan& plan, const cases::Launches& inputs,
                                           fabric::Fabric& fabric) {
  if (fabric.size() == 1) return std::nullopt;
  // A hash will do, since at worst it gives a needless warning.
  std::vector<size_t> hashes;
  for (const interp::Arguments& arguments : inputs) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const View& view = arguments[i].view;
      if (plan.arguments[i].start == cases::Plan::Argument::Start::kZeros || view.count() == 0) continue;
      hashes.push_back(std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(view.data), view.count() * size_of(view.type)}));
    }
  }
  const std::vector<std::vector<size_t>> all = fabric::to_root(fabric, hashes);
  if (hashes.empty() || std::ranges::count(all, hashes) != fabric.size()) return std::nullopt;
  return Finding{
      .kind = FindingKind::kSameInputs,
      .message = fmt::format(
          "all {} ranks have the same inputs, so data from the wrong peer would look right", fabric.size()),
      .notes = {"help: seed each rank's inputs differently, or put {rank} in the paths of their files"}};
}

bool moves_data_between_ranks(const results::Stage& stage) {
  return std::ranges::any_of(
      stage.traffic, [](const results::Traffic& link) { return link.from != link.to && link.bytes > 0; });
}

}  // namespace flowverify::verify
