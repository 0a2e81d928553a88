#pragma once

// Passes tile, move and schedule arithmetic, but none of them changes what an operation computes. A run shows
// such a change only if the inputs at hand let it reach an output: softmax gives the same result with `x +
// max` as with `x - max` until the exponential overflows. This check needs no inputs.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

class KeptArithmetic {
 public:
  // The first stage that it is given must be the kernel as written. An operation is held to the form in which
  // it first appeared, so a change is reported in just those stages that have it.
  std::vector<Finding> check(const Bodies& bodies);

 private:
  struct Form {
    std::string opcode;
    std::optional<double> scalar;
  };
  using Place = std::pair<std::string, int32_t>;  // a file and a line
  struct BodyHistory {
    std::map<std::pair<Magic, Magic>, Form> forms;   // by operation and first result
    std::map<Place, std::set<std::string>> written;  // the opcodes of each line of the kernel as written
  };

  // Says how the operation was changed, if it was.
  std::optional<std::string> judge(BodyHistory& body, const Function& function,
                                   const Operation& operation) const;

  std::map<std::string, BodyHistory, std::less<>> bodies_;
  bool is_first_stage_ = true;
};

}  // namespace flowverify::pypto
