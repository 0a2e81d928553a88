#pragma once

// What a counter comes to hold while some nodes are held back. Each `wait_any` asks that about each of its
// other counters, so an answer must not cost a pass over the counter's history.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "check/order/happens_before.h"

namespace flowverify::check {

class HeldLevels {
 public:
  explicit HeldLevels(Order& order) : order_(order) {}

  // The level once all the counter's changes have landed, except those that follow one of `held`. A counter
  // that has no use is null.
  int64_t without(const Counter* counter, std::span<const Node> held);

 private:
  // A lane is some changes of one agent, each of which starts no earlier than the one before. So what keeps
  // one of them from starting holds back the rest too.
  struct Change {
    const Use* use = nullptr;
    size_t lane = 0;  // the position of its last change
    size_t rest = 0;  // how many changes come after this one in the lane
  };
  const std::vector<Change>& changes_of(const Counter& counter);

  Order& order_;
  std::map<const Counter*, std::vector<Change>> changes_;
};

}  // namespace flowverify::check
