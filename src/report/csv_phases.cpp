#include "report/csv_phases.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::report {

bool are_pypto_stages(std::span<const std::string> stages) {
  return !stages.empty() && stages.front() == "tensor_graph";
}

std::vector<std::string> phase_names(std::span<const std::string> stages) {
  std::vector<std::string> names(stages.begin(), stages.end());
  if (!are_pypto_stages(stages)) return names;
  for (size_t i = 1; i < names.size(); ++i) names[i] = fmt::format("Pass_{:02}_{}", i - 1, stages[i]);
  return names;
}

// The script chooses how to pair tensors by holding a pass's number against those of two passes. So both must
// be numbered along with the rest, and neither may share the number 0 with the tensor graph.
std::vector<std::string> pass_folders(std::span<const std::string> stages) {
  const auto has_own_number = [&](const char* pass) {
    const auto found = std::ranges::find(stages, pass);
    return found != stages.end() && found - stages.begin() > 1;
  };
  if (!are_pypto_stages(stages) || !has_own_number("ExpandFunction") || !has_own_number("InferParamIndex"))
    return {};
  std::vector<std::string> names = phase_names(stages);
  names.erase(names.begin());
  return names;
}

}  // namespace flowverify::report
