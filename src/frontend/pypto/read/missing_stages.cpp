#include "frontend/pypto/read/missing_stages.h"

#include <algorithm>
#include <iterator>

#include "frontend/pypto/read/passes.h"

namespace flowverify::pypto {
namespace {

using Stages = std::vector<Recording::Stage>;

// The first stage by which the pass has run.
Stages::const_iterator first_after(const Stages& stages, std::string_view pass) {
  Progress progress;
  return std::ranges::find_if(stages, [&](const Recording::Stage& stage) {
    progress.reach(stage.name);
    return progress.has_run(pass);
  });
}

// The stage that a pass starts from, if it is missing. PyPTO runs `usual` before that pass. A list that names
// both passes is taken to be complete between them.
std::string missing_before(const Stages& stages, std::string_view pass, std::string_view usual) {
  const auto after = first_after(stages, pass);
  if (after == stages.begin() || after == stages.end()) return "";
  const Recording::Stage& before = *std::prev(after);
  if (first_after(stages, usual) == after) return std::string(usual);
  return before.file ? "" : before.name;
}

std::string missing_after(const Stages& stages, std::string_view pass) {
  const auto after = first_after(stages, pass);
  return after == stages.end() || (after->name == pass && after->file) ? "" : std::string(pass);
}

}  // namespace

MissingStages missing_stages_of(const Recording& recording) {
  return {.target_offsets = missing_before(recording.stages, "GenerateMoveOp", "IntraSubgraphAdapter"),
          .view_arguments = missing_after(recording.stages, "SubgraphToFunction"),
          .leaf_lines = missing_before(recording.stages, "SubgraphToFunction", "InferDynShape")};
}

}  // namespace flowverify::pypto
