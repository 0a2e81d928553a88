#pragma once

// Decides where one case's tensors go in the file. Rank 0 does it for all, since they must agree exactly.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "results/case_data.h"

namespace flowverify::results {

// What one rank holds, without the elements.
struct Inventory {
  struct Output {
    std::string argument;
    int32_t launch = 0;
    DType type = DType::kF32;
    Dims shape;
    FLOWVERIFY_FIELDS(argument, launch, type, shape)
  };
  struct Stage {
    std::string name;
    int32_t same_as = 0;
    std::vector<Output> outputs;
    FLOWVERIFY_FIELDS(name, same_as, outputs)
  };
  std::vector<Stage> stages;
  uint64_t kept_bytes = 0;
  FLOWVERIFY_FIELDS(stages, kept_bytes)
};

Inventory inventory_of(const CaseData& data);

struct Layout {
  struct Output {
    std::string path;
    DType type = DType::kF32;
    Dims shape;                        // holds every rank's
    std::vector<int64_t> rank_shapes;  // one after another; empty if all are `shape`
    FLOWVERIFY_FIELDS(path, type, shape, rank_shapes)
  };
  struct Stage {
    std::string path;
    std::string link_to;  // or else it has outputs of its own
    std::vector<Output> outputs;
    FLOWVERIFY_FIELDS(path, link_to, outputs)
  };
  std::string path;
  uint64_t ranks = 0;
  std::vector<Stage> stages;
  uint64_t most_kept_bytes = 0;  // on one rank
  FLOWVERIFY_FIELDS(path, ranks, stages, most_kept_bytes)
};

// Gives each member of an HDF5 group, or of a folder, a legal name of its own.
class Namer {
 public:
  std::string operator()(std::string_view name);

 private:
  std::set<std::string> taken_;
};

Layout lay_out(std::string path, std::vector<Inventory> ranks);

uint64_t most_bytes_needed(const Layout& layout);

std::string kept_data_path(int case_index);

}  // namespace flowverify::results
