#pragma once

// How near a run came to things that it may not have done: the other outcome of a comparison, a remainder of
// 0, an index past its bound. The search for a trigger steers by these. They have no effect on the run.

#include <compare>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "ir/program.h"

namespace flowverify::interp {

class Distances {
 public:
  // A goal is named by its place in the source, so it keeps its name when a parameter changes the program.
  struct Goal {
    uint64_t name = 0;
    bool is_outcome = false;  // of a comparison, and so often a branch; else it is only a boundary
    auto operator<=>(const Goal&) const = default;
  };
  using List = std::vector<std::pair<Goal, uint64_t>>;  // the least distance to each; 0 means reached

  // A binary expression had these operands.
  void computed(const ir::Exprs& exprs, const ir::Expr& node, ir::Location where, int64_t a, int64_t b);
  // An axis of this size was used from `first` to `last`.
  void indexed(ir::BufferId buffer, int axis, ir::Location where, int64_t first, int64_t last, int64_t size);

  void add(const List& others);
  List list() const { return {least_.begin(), least_.end()}; }

 private:
  void note(Goal goal, uint64_t distance);

  std::map<Goal, uint64_t> least_;
};

}  // namespace flowverify::interp
