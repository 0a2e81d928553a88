#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/split_mix.h"
#include "interp/errands.h"

namespace flowverify::interp {

// What an agent's statements on counters need to know of it. Unlike its Past, this is never merged with
// another agent's.
struct Thread {
  // A name depends only on the agent's own path through the program, and not on the schedule. So a steering
  // can name a use of a counter in a later run.
  uint64_t seed = 0;
  uint64_t names_given = 0;
  uint64_t upcoming_name() const { return split_mix(seed, names_given); }
  uint64_t take_name() { return split_mix(seed, names_given++); }

  trace::Formula spin;             // for the Atomic that it is about to run; see `spin_test`
  std::shared_ptr<Errand> errand;  // that it is blocked on

  int64_t index = 0;              // in its Parallel
  EventId last_copy = ir::kNone;  // the landing of its latest Copy
  // Where every thread has just read a word, that is two reads. This is the one of the slowest thread, which
  // the others do not follow.
  EventId read_by_other_threads = ir::kNone;

  int64_t effects = 0;         // how often it has changed something other than its scalars
  std::vector<int32_t> reads;  // of counters since then, as positions in Trace::counter_uses
  void had_effect() {
    ++effects;
    reads.clear();
  }
};

}  // namespace flowverify::interp
