#pragma once

// Finds, in the program's text, the signals that a stuck run never came to and so has no events for. A peer
// or an index that only a run can tell is assumed to match any counter. So these are only suspects for a
// message, and they never decide a verdict.

#include <map>
#include <tuple>
#include <vector>

#include "check/explain/describer.h"
#include "check/explain/outline.h"
#include "check/order/epochs.h"

namespace flowverify::check {

struct UnsentSignal {
  int32_t rank = 0;
  trace::AgentId agent = trace::kMainAgent;  // the agent that stopped before it, if it was not skipped
  ir::StatementId signal = ir::kNone;        // a Signal, an Atomic or a Barrier
  // The bypass that skipped it. If this is null, the signal lies beyond where an agent stopped.
  const trace::Bypass* bypass = nullptr;
  ir::StatementId branch = ir::kNone;  // the bypass's own statement, or the If around a Jump
  bool steered_by_data = false;        // the branch depends on more than the rank and loop indices
};

class UnsentSignals {
 public:
  explicit UnsentSignals(const Describer& describer);

  // For each rank, at most one that was skipped and one that lies ahead.
  std::vector<UnsentSignal> unsent_to(const Counter& counter) const;

 private:
  class Search;
  // Names the counters that a signal may go to: a family of buffers (those that may alias each other) or a
  // barrier's group, then the owner, then an index or kNone for any.
  using Target = std::tuple<int64_t, int64_t, int64_t>;

  const Describer& describer_;
  const ir::Program& program_;
  Outline outline_;
  std::vector<ir::BufferId> families_;  // by buffer
  std::map<Target, std::map<std::pair<int32_t, bool>, UnsentSignal>>
      unsent_;  // by rank, and whether it was skipped
};

}  // namespace flowverify::check
