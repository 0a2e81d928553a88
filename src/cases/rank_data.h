#pragma once

// Loads or draws one rank's inputs, and loads or computes its goldens.

#include <optional>
#include <string>
#include <vector>

#include "cases/plan.h"
#include "compare/golden.h"
#include "fabric/fabric.h"
#include "interp/run.h"

namespace flowverify::cases {

using Launches = std::vector<interp::Arguments>;

// One rank's tensors, by launch and then argument. Nothing writes to them.
struct RankData {
  Launches inputs;
  std::vector<std::vector<std::optional<compare::Golden>>> goldens;
  std::vector<std::vector<int64_t>> golden_elements;  // as interp::Options takes them
  std::string why_no_reference;                       // if the reference could not be run to its end
  std::vector<bool> left_by_reference;  // by argument: the reference should have written it, but never did
  int64_t reference_work = 0;           // see interp::Outcome
};

// Collective. Throws InputError on all ranks.
RankData load_data(const Plan& plan, fabric::Fabric& fabric, int64_t max_steps);

// The same for other inputs than the plan's, with only the goldens that the reference gives.
RankData data_for_inputs(const Plan& plan, Launches inputs, fabric::Fabric& fabric, int64_t max_steps);

// Fresh arguments for one run of the program. Those that it only reads are shared with `inputs`.
Launches arguments_for(const ir::Program& program, const Launches& inputs);

}  // namespace flowverify::cases
