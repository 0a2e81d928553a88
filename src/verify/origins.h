#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "ir/program.h"
#include "results/model.h"

namespace flowverify::verify {

// Labels comparisons with the numbers that the compiler gave their functions and tensors. The CSV report
// shows them.
class OriginLabeller {
 public:
  // The first program that it is given must be the one that later stages are compared with.
  void label_rows(const ir::Program& program, results::Stage& stage);

 private:
  struct Numbers {
    int32_t function = ir::kNone;
    int64_t storage = ir::kNone;
  };
  using ByOutput = std::map<std::pair<std::string, std::string>, Numbers>;  // by body, if any, and tensor

  static ByOutput numbers_in(const ir::Program& program);

  std::optional<ByOutput> baseline_;
};

}  // namespace flowverify::verify
