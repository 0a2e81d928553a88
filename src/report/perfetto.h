#pragma once

#include <string>

#include "report/cost_model.h"
#include "results/model.h"

namespace flowverify::report {

struct TraceReport {
  std::string json;     // in Chrome's trace event format
  std::string summary;  // for the terminal
};

TraceReport trace_report(const results::Results& results, const CostModel& model);

}  // namespace flowverify::report
