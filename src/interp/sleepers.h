#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "interp/storage.h"

namespace flowverify::interp {

class Agent;

// The agents that are blocked at a wait. Each is left alone until one of its counters has the value that it
// waits for, so a round costs nothing for those that cannot move.
class Sleepers {
 public:
  static constexpr int64_t kAnyIndex = -1;

  void add(const Storage& counters, int64_t index, const CounterUse& wait, Agent& agent) {
    asleep_.emplace(Key{&counters, index, wait.comparison, wait.value}, &agent);
  }

  void changed(const Storage& counters, int64_t index, int64_t value) {
    using enum ir::Comparison;
    for (const int64_t which : {index, kAnyIndex}) {
      wake({&counters, which, kAtLeast, INT64_MIN}, {&counters, which, kAtLeast, value});
      wake({&counters, which, kEqual, value}, {&counters, which, kEqual, value});
    }
  }

  void wake(Agent& agent) { woken_.push_back(&agent); }

  std::vector<Agent*> take_woken() { return std::exchange(woken_, {}); }

 private:
  using Key = std::tuple<const Storage*, int64_t, ir::Comparison, int64_t>;  // ends with the value waited for

  void wake(const Key& first, const Key& last) {
    for (auto at = asleep_.lower_bound(first); at != asleep_.end() && at->first <= last;
         at = asleep_.erase(at))
      woken_.push_back(at->second);
  }

  std::multimap<Key, Agent*> asleep_;
  std::vector<Agent*> woken_;
};

}  // namespace flowverify::interp
