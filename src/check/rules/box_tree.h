#pragma once

// A tree that finds the boxes near a box.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "trace/trace.h"

namespace flowverify::check {

using trace::Box;

// A fixed set of boxes, each with the time at which it was last touched in each mode.
class BoxTree {
 public:
  using Times = std::array<int32_t, trace::Access::kModes>;  // by trace::Access::Mode; -1 is never

  explicit BoxTree(std::vector<Box> boxes);

  Box box(int32_t id) const { return boxes_[id]; }
  const Times& times(int32_t id) const { return nodes_[leaves_[id]].times; }
  void touch(int32_t id, trace::Access::Mode mode, int32_t time);

  // Calls `visit` with each box that overlaps `near` and was touched after `since`, roughly newest first.
  // `age` picks from a box's times the one that counts, and must not fall when any of them rises. `visit` may
  // raise `since`, to cut the search short.
  template <class Age, class Visit>
  void find(Box near, const int32_t& since, const Age& age, const Visit& visit, int32_t at = 0) const {
    const TreeNode& node = nodes_[at];
    if (age(node.times) <= since || !hull_meets(at, near)) return;
    if (node.second == ir::kNone) {
      if (overlap(boxes_[node.box], near)) visit(node.box);
      return;
    }
    const bool first_is_newer = age(nodes_[at + 1].times) > age(nodes_[node.second].times);
    find(near, since, age, visit, first_is_newer ? at + 1 : node.second);
    find(near, since, age, visit, first_is_newer ? node.second : at + 1);
  }

 private:
  static Times never() {
    Times times;
    times.fill(-1);
    return times;
  }
  struct TreeNode {
    Times times = never();  // the latest times of any box in its subtree
    int32_t parent = ir::kNone;
    int32_t second = ir::kNone;  // its second child; the first is the next node in `nodes_`
    int32_t box = ir::kNone;     // of a leaf
  };
  struct Bounds {
    int64_t first = 0;
    int64_t last = 0;
  };
  int32_t build(std::span<int32_t> ids, int32_t parent);
  size_t split_axis(std::span<const int32_t> ids) const;
  bool hull_meets(int32_t at, Box near) const;

  std::vector<Box> boxes_;
  size_t dimensions_;
  std::vector<TreeNode> nodes_;
  std::vector<Bounds> hulls_;  // for each node and dimension
  std::vector<int32_t> leaves_;
};

}  // namespace flowverify::check
