#pragma once

// PyPTO's dump of a late stage lacks a few facts that an earlier stage shows. A recording need not have that
// stage, and an even earlier one is no substitute, since the passes between them may change the fact.

#include <string>

#include "frontend/pypto/recording.h"

namespace flowverify::pypto {

// Each member names the stage that shows a fact if the recording lacks it, and is empty otherwise.
struct MissingStages {
  std::string target_offsets;  // where a copy within a core puts its tile
  std::string view_arguments;  // which arguments of a call place a view of global memory in its leaf
  std::string leaf_lines;      // the source lines of each of the subgraphs that share a leaf
};

MissingStages missing_stages_of(const Recording& recording);

}  // namespace flowverify::pypto
