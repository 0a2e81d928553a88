#include "verify/partial_goldens.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "fabric/lockstep.h"

namespace flowverify::verify {
namespace {

// Of one golden, on one rank and in one launch.
struct Coverage {
  int64_t argument = 0;
  int64_t rows = 0;
  int64_t rows_of_argument = 0;
  bool operator==(const Coverage&) const = default;
};

std::vector<Coverage> coverage_of(const cases::RankData& data) {
  std::vector<Coverage> all;
  for (size_t launch = 0; launch < data.inputs.size(); ++launch) {
    for (int64_t i = 0; i < std::ssize(data.inputs[launch]); ++i) {
      const Dims& shape = data.inputs[launch][i].view.shape;
      const std::optional<compare::Golden>& golden = data.goldens[launch][i];
      if (golden && !shape.empty()) all.push_back({i, golden->values.view.shape[0], shape[0]});
    }
  }
  return all;
}

}  // namespace

std::vector<std::string> notes_on_partial_goldens(const cases::Plan& plan, const cases::RankData& data,
                                                  fabric::Fabric& fabric) {
  std::map<int64_t, std::vector<Coverage>> by_argument;
  for (const std::vector<Coverage>& of_rank : fabric::to_root(fabric, coverage_of(data))) {
    for (const Coverage& coverage : of_rank) by_argument[coverage.argument].push_back(coverage);
  }
  std::vector<std::string> notes;
  for (const auto& [argument, all] : by_argument) {
    Coverage total;
    for (const Coverage& coverage : all) {
      total.rows += coverage.rows;
      total.rows_of_argument += coverage.rows_of_argument;
    }
    if (total.rows == total.rows_of_argument) continue;
    const bool alike = std::ranges::count(all, all.front()) == std::ssize(all);
    const Coverage& shown = alike ? all.front() : total;
    const char* over =
        plan.launches > 1 ? ", counted over all ranks and launches" : ", counted over all ranks";
    notes.push_back(fmt::format("the golden of {} covers only {} of its {} rows{}",
                                plan.arguments[argument].name, shown.rows, shown.rows_of_argument,
                                alike ? "" : over));
  }
  return notes;
}

}  // namespace flowverify::verify
