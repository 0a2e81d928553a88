#pragma once

// A kernel is launched again and again on the same windows and counters, unless its host resets them. So one
// that does not say how often it is launched is also tried for later launches.

#include <memory>
#include <optional>
#include <string>

#include "base/finding.h"
#include "cases/case.h"
#include "cases/rank_data.h"
#include "fabric/fabric.h"
#include "ir/program.h"
#include "verify/options.h"

namespace flowverify::verify {

class CoverageTally;

class LaterLaunches {
 public:
  // Only rank 0's `spec` is read. Nothing is loaded or run before the first `check`.
  LaterLaunches(const cases::Case& spec, const cases::Plan& plan, const cases::RankData& data,
                const Options& options, fabric::Fabric& fabric);
  ~LaterLaunches();

  struct Outcome {
    std::optional<Finding> warning;  // if one of them is not right
    bool leave_no_signals = false;   // they are right, and use or wipe any signals that an earlier one left
    std::string note;                // if they have more schedules than were run
  };

  // Collective, for a stage whose first launch is right. Only rank 0 gets the outcome.
  Outcome check(const std::string& stage, const std::shared_ptr<const ir::Program>& program,
                CoverageTally* coverage = nullptr);

 private:
  struct Trial;

  const cases::Case& spec_;
  const cases::Plan& plan_;
  const cases::RankData& data_;
  const Options& options_;
  fabric::Fabric& fabric_;
  std::unique_ptr<Trial> trial_;
};

}  // namespace flowverify::verify
