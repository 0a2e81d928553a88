#pragma once

// Remembers which trial came nearest to each branch not yet taken, and to each bound, and picks the one to
// work on next.

#include <map>
#include <memory>
#include <optional>

#include "interp/distances.h"
#include "verify/explore/search_space.h"

namespace flowverify::verify {

class Goals {
 public:
  struct Lead {
    Trial trial;
    uint64_t distance = 0;
  };

  void add(const Trial& trial, const interp::Distances::List& distances);

  // Of the goals that trials can move and have not reached, the one with the fewest tries since it last came
  // nearer. Nothing if there is none.
  std::optional<Lead> next();

 private:
  struct Progress {
    std::shared_ptr<const Trial> nearest;
    uint64_t distance = 0;
    bool moves = false;  // trials have differed in their distance from it, or in coming to it at all
    int64_t tries = 0;
  };
  std::map<interp::Distances::Goal, Progress> goals_;
};

}  // namespace flowverify::verify
