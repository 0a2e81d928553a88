#pragma once

// Makes a stage's program and inputs again from what verify/replay_data.h put in a results file.

#include <cstdint>
#include <vector>

#include "cases/rank_data.h"
#include "ir/program.h"
#include "results/model.h"
#include "results/reader.h"
#include "trace/steering.h"

namespace flowverify::replay {

struct StoredStage {
  ir::Program program;
  std::vector<cases::Launches> inputs;  // by rank
  int64_t max_steps = 0;
  trace::Steering steering;
};

// `stage` is one that ran. Throws InputError, which says how to store what is missing.
StoredStage restore_stage(const results::Reader& reader, const results::Results& results, int case_index,
                          const results::Stage& stage);

}  // namespace flowverify::replay
