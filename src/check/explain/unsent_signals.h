#pragma once

// Signals that a stuck run did not send and has no events for, read from the program's text. Where a peer or
// an index is only known at run time, any will do, so these are suspects for a message and never decide a
// verdict.

#include <map>
#include <tuple>
#include <vector>

#include "check/explain/describer.h"
#include "check/order/epochs.h"

namespace flowverify::check {

struct Unsent {
  int32_t rank = 0;
  trace::AgentId agent = trace::kMainAgent;  // that stopped short of it, unless it was skipped
  ir::StatementId signal = ir::kNone;        // or barrier
  const trace::Bypass* bypass =
      nullptr;                         // that skipped it; without one, it lies beyond where an agent stopped
  ir::StatementId branch = ir::kNone;  // the bypass's own statement, or the If around a Jump
  bool steered_by_data = false;        // the branch depends on more than the rank and loop indices
};

class UnsentSignals {
 public:
  explicit UnsentSignals(const Describer& describer);

  // For each rank, at most one that was skipped and one that lies ahead.
  std::vector<Unsent> unsent_to(const Counter& counter) const;

 private:
  class PartialEvaluator;
  class Search;
  struct Place {
    ir::StatementId parent = ir::kNone;
    const ir::Block* block = nullptr;
    size_t position = 0;
  };
  // A family of aliases or a barrier's group, an owner, and an index or kNone for any.
  using Target = std::tuple<int64_t, int64_t, int64_t>;

  void outline(const ir::Block& block, ir::StatementId parent);
  ir::BufferId family(ir::BufferId buffer) const;

  const Describer& describer_;
  const ir::Program& program_;
  std::vector<Place> places_;            // of each statement; a body's parent is its first Call
  std::vector<ir::ExprId> definitions_;  // of each scalar that has just one
  std::vector<ir::BufferId> aliased_;    // for each buffer, one of its family that is nearer to the first
  std::map<Target, std::map<std::pair<int32_t, bool>, Unsent>>
      unsent_;  // by rank, and whether it was skipped
};

}  // namespace flowverify::check
