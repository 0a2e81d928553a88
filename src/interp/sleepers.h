#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "interp/storage.h"

namespace flowverify::interp {

class Agent;

// The agents that are blocked at a wait. Each is left alone until a counter that it waits for changes, so a
// round costs nothing for those that cannot move.
class Sleepers {
 public:
  static constexpr int64_t kAnyIndex = -1;

  void add(const Storage& counters, int64_t index, Agent& agent) {
    asleep_[{&counters, index}].push_back(&agent);
  }

  void changed(const Storage& counters, int64_t index) {
    for (const int64_t key : {index, kAnyIndex}) {
      if (const auto node = asleep_.extract({&counters, key}))
        woken_.insert(woken_.end(), node.mapped().begin(), node.mapped().end());
    }
  }

  std::vector<Agent*> take_woken() { return std::exchange(woken_, {}); }

 private:
  std::map<std::pair<const Storage*, int64_t>, std::vector<Agent*>> asleep_;
  std::vector<Agent*> woken_;
};

}  // namespace flowverify::interp
