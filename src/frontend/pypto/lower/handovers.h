#pragma once

// Orders a body's reads of a slot after the earlier bodies' writes, as the device does: a task waits only for
// the tasks that wrote the region that it reads. A task is a call of a leaf, or one operation until there are
// leaves. The regions are compared when the program runs, by its ir::Handover statements.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "frontend/pypto/lower/memory.h"

namespace flowverify::pypto {

class Handovers {
 public:
  explicit Handovers(StageWriter& writer) : writer_(writer), algebra_(writer.algebra()) {}

  void begin_body() { taken_.clear(); }

  // If earlier bodies hand this storage over, adds to `after` what stands for the slice's writers.
  void take(const Slice& slice, Tokens& after);

  // Notes a write by the task at hand, if later bodies read that storage.
  void note_write(const Slice& slice);
  // All that the task has written is ready once `after` has finished.
  void end_task(const Tokens& after);

  // Runs `lower`, which lowers a call of a leaf. It is given the tokens by which each of the leaf's
  // operations waits for all the regions that any of them reads. An operand that no operation touches counts
  // whole.
  void as_one_task(std::span<const Slice> inputs, std::span<const Slice> outputs,
                   const std::function<void(const Tokens& start)>& lower);

  bool is_in_leaf() const { return leaf_.has_value(); }

  // At the end of a body, makes what its tasks wrote to an outcast known to later bodies. If they only
  // renamed it, all of it is ready after `complete`.
  void hand_over(Storage& outcast, const Tokens& complete);

 private:
  // A region with no tensor data in its expressions, in a form that can be a key.
  struct Area {
    ir::BufferId buffer = ir::kNone;
    Extents frame;
    Extents offset;
    Extents extent;
    auto operator<=>(const Area&) const = default;
  };
  struct Leaf {
    ir::TokenId start = ir::kNone;
    std::vector<Area> reads;
  };

  Area area_of(const Slice& slice);
  static ir::Handover statement_for(const Area& area, bool takes);
  ir::TokenId token_for(Area area);

  StageWriter& writer_;
  Algebra& algebra_;
  std::map<Area, ir::TokenId> taken_;  // in this body
  std::optional<Leaf> leaf_;           // that is being lowered, if it reads a slot
  std::vector<Slice> writes_;          // of the task at hand
  std::map<const Storage*, std::vector<std::pair<Slice, Tokens>>> written_;  // by this body's earlier tasks
};

}  // namespace flowverify::pypto
