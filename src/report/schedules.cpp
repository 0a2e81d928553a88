#include "report/schedules.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/digest.h"

namespace flowverify::report {

std::string describe_schedules(const results::Schedules& schedules) {
  if (schedules.sampled) return counted(schedules.explored, "schedule") + " sampled";
  return schedules.complete && schedules.explored > 1 ? fmt::format("all {} schedules", schedules.explored)
                                                      : "";
}

std::string describe_schedules(const results::Case& owner) {
  const bool sampled = is_sampled(owner);
  std::set<int64_t> counts;
  for (const results::Stage& stage : owner.stages) {
    const results::Schedules& own = schedules_of(owner, stage);
    if (!sampled && !own.complete) return "";
    if (own.sampled == sampled) counts.insert(own.explored);
  }
  if (counts.empty()) return "";
  if (counts.size() == 1) return describe_schedules({*counts.begin(), !sampled, sampled});
  return sampled ? fmt::format("{} to {} schedules sampled", *counts.begin(), *counts.rbegin())
                 : fmt::format("all schedules, up to {} in a stage", *counts.rbegin());
}

std::string sampling_note(const results::Schedules& schedules) {
  if (!schedules.sampled) return "";
  return fmt::format("sampled: only {} {} run, and a fault may lie in the others",
                     counted(schedules.explored, "schedule"), schedules.explored == 1 ? "was" : "were");
}

std::string sampled_passes(const results::Results& results) {
  const auto count = std::ranges::count_if(results.cases, [](const results::Case& each) {
    return each.verdict == results::Verdict::kPass && is_sampled(each);
  });
  return count == 0 ? "" : fmt::format(" ({} sampled)", count);
}

}  // namespace flowverify::report
