#pragma once

// What one rank spends on a trial, in steps of the interpreter. Unlike a time, it is the same in every run.

#include <algorithm>
#include <cstdint>

#include "cases/rank_data.h"
#include "verify/stage_checker.h"

namespace flowverify::verify {

// A trial is for its input, so it runs only the first few schedules, in which who comes first is varied.
inline constexpr int64_t kSchedulesOfTrial = 8;

// What a rank spends on meeting the others around a run.
inline constexpr int64_t kStepsAroundRun = 500;

// Drawing the inputs, running the reference and comparing the outputs.
inline int64_t work_of_data(const cases::RankData& data) {
  constexpr int64_t kElementsInStep = 64;
  int64_t elements = 0;
  for (const interp::Arguments& launch : data.inputs) {
    for (const Tensor& input : launch) elements += input.view.count();
  }
  return data.reference_work + kStepsAroundRun + elements / kElementsInStep;
}

inline int64_t work_of_run(const CheckedStage& stage, int64_t schedules) {
  constexpr int64_t kSimulatedNodesInStep = 32;
  return (stage.run.outcome.work + kStepsAroundRun + stage.simulated_nodes / kSimulatedNodesInStep) *
         std::clamp<int64_t>(schedules, 1, kSchedulesOfTrial);
}

}  // namespace flowverify::verify
