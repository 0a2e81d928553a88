#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cases/rank_data.h"
#include "fabric/fabric.h"
#include "interp/run.h"
#include "ir/program.h"

namespace flowverify::verify {

class CoverageTally;

// One run of a stage on this rank.
struct Execution {
  std::shared_ptr<const ir::Program> program;
  trace::Steering steering;
  cases::Launches arguments;  // as the run left them
  interp::Outcome outcome;

  const trace::Trace& trace() const { return outcome.trace; }
  bool finished() const { return trace().ending == trace::Ending::kFinished; }
};

// Runs programs on a case's inputs. With one steering a program gives the same events each time, so a second
// run with an observer can look more closely at what went wrong in the first.
struct Executor {
  fabric::Fabric& fabric;
  const cases::Launches& inputs;
  int64_t max_steps;
  std::span<const std::vector<int64_t>> golden_elements;  // see interp::Options
  // If set, each run is added to it. A run that only looks again at an earlier one should not be.
  CoverageTally* coverage = nullptr;
  interp::Distances* distances = nullptr;  // likewise

  // Collective.
  Execution run(std::shared_ptr<const ir::Program> program, std::vector<interp::Observer*> observers,
                trace::Steering steering = {}) const;
};

}  // namespace flowverify::verify
