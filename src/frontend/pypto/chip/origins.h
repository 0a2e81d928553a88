#pragma once

// Follows a tensor back through the operations that only rename memory.

#include <span>
#include <unordered_map>
#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto::chip {

class Origins {
 public:
  // One tensor that was renamed into the one asked for, or that tensor itself.
  struct Origin {
    Magic tensor = 0;
    const Operation* maker = nullptr;  // null if nothing makes it, as for an incast
  };

  // The parts of a mix leaf share their tensors, so they are given together.
  explicit Origins(std::span<const Function* const> functions);

  std::vector<Origin> of(Magic tensor) const;

 private:
  std::unordered_map<Magic, std::vector<const Operation*>> producers_;
};

}  // namespace flowverify::pypto::chip
