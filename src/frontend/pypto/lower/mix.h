#pragma once

// A mix leaf is split into parts for the cube core and the vector cores. They are called together, and pass
// tensors that are neither incasts nor outcasts.

#include <map>
#include <set>
#include <vector>

#include "frontend/pypto/lower/frame.h"

namespace flowverify::pypto {

struct LeafCall {
  const Operation* call = nullptr;
  const Function* callee = nullptr;  // null if it is missing
};

// The calls that run together. Any other call is a group of one.
std::vector<std::vector<const Operation*>> group_mix_calls(std::vector<LeafCall> calls);

// Lowers one call of a mix leaf. Only the CV_SYNC flags order its parts. Each flag becomes a counter of this
// rank, so the usual analysis finds a read that no flag protects, or a flag that is never set.
class MixLeaf {
 public:
  struct Start {
    Part* part = nullptr;
    Tokens after;  // what its call waits for
  };

  // Adds the waits for flags. `line` is for operations that have none.
  MixLeaf(std::vector<Start> parts, Line line);

  // Like `lower_operation`. The operations may come in any order.
  Tokens lower(Part& part, const Operation& operation, Tokens after);

  // Adds the signals that set the flags. The tokens that it returns are ready once all use of the flags is
  // over.
  Tokens finish();

 private:
  void find_shared_raws();
  bool uses_shared_raw(const Part& part, const Operation& operation) const;
  ir::Region counter_of(const SyncFlag& flag);
  void add_waits(const Start& start);

  std::vector<Start> parts_;
  Line line_;
  StageWriter& writer_;
  std::set<Magic> shared_raws_;        // that one part writes and another uses
  std::map<SyncFlag, int64_t> flags_;  // each with the index of its counter
  std::map<SyncFlag, int64_t> waits_;  // how many have been added
  ir::BufferId counters_ = ir::kNone;
  std::map<const Operation*, Tokens> last_wait_;  // before it in its part
  std::map<const Operation*, Tokens> finished_;
};

}  // namespace flowverify::pypto
