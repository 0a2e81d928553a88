#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/model.h"
#include "results/reader.h"

namespace flowverify::replay {

struct Replayed {
  int64_t compared = 0;  // tensors that the file holds, or holds the statistics of
  int64_t same = 0;
  std::vector<std::string> differences;  // the first few
};

// Runs one rank of a stored stage again, with no MPI. All ranks first run on threads, to learn what that one
// receives. Then it runs alone on the calling thread, inside `flowverify_replay_rank`. Throws InputError.
Replayed replay_rank(const results::Reader& reader, const results::Results& results, int case_index,
                     const results::Stage& stage, int rank);

}  // namespace flowverify::replay
