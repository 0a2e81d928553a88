#pragma once

// The figures that summarise a simulated timeline, in cycles.

#include <string>
#include <string_view>
#include <vector>

#include "report/simulated_time.h"

namespace flowverify::report {

inline constexpr std::string_view kEstimateCaveat =
    "estimates from a cost model that no device has calibrated";

// An event's part of the critical path. What lies past the end of its slot is the link's latency.
struct PathStep {
  EventRef at;
  double from = 0;
  double until = 0;
};

struct Estimate {
  double cycles = 0;
  std::vector<ForEachPipe> busy;  // by rank: at least one of its agents keeps that pipe busy
  std::vector<double> waiting;    // by rank: some wait is blocked, and every pipe is idle
  std::vector<PathStep> critical_path;
  ForEachPipe path_on_pipes{};
  double path_on_links = 0;
  double communication = 0;  // summed over ranks: a put or get of its own is under way with another rank
  double hidden = 0;         // and its vector or cube pipe is busy meanwhile
  int64_t never_finished = 0;
};

Estimate estimate_of(const results::Stage& stage, const Schedule& schedule);

// A few lines for the terminal.
std::string estimate_text(const results::Case& owner, const results::Stage& stage, const Estimate& estimate,
                          const CostModel& model);

}  // namespace flowverify::report
