#pragma once

// A binary tree over a fixed set of boxes, whose nodes can rule out that a box overlaps any below them.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/boxes.h"

namespace flowverify::check {

// Nodes are numbered from the root, which is 0. A walk over them is the caller's, so that it can keep facts
// of its own about each subtree.
class BoxTree {
 public:
  static constexpr int32_t kNoNode = -1;

  // The boxes whose groups begin alike are a subtree. Within a group, the tree divides by shape and place.
  using Group = std::array<int64_t, 3>;
  struct Item {
    trace::Box box;
    Group group{};
  };

  explicit BoxTree(std::span<const Item> items);  // there must be at least one

  int32_t size() const { return static_cast<int32_t>(nodes_.size()); }
  int32_t leaf_of(int32_t item) const { return leaves_[item]; }
  bool is_leaf(int32_t at) const { return nodes_[at].second == kNoNode; }
  int32_t parent(int32_t at) const { return nodes_[at].parent; }
  std::array<int32_t, 2> children(int32_t at) const { return {at + 1, nodes_[at].second}; }
  int32_t item(int32_t at) const { return nodes_[at].item; }  // one of those in the subtree

  // False means that no box of the subtree overlaps `box`. For a leaf, true means that its box does.
  bool may_overlap(int32_t at, trace::Box box) const;

 private:
  struct TreeNode {
    int32_t parent = kNoNode;
    int32_t second = kNoNode;  // its second child; the first is the next node
    int32_t item = 0;
  };
  // Where a subtree's elements lie along one axis: from `first` to `last`, and if all its boxes have one
  // step, only where the remainder by that step is from `low` to `high`.
  struct Reach {
    int64_t first = 0;
    int64_t last = 0;
    int64_t step = 1;
    int64_t low = 0;
    int64_t high = 0;

    void widen(const Reach& other);
    bool may_meet(const trace::Interval& side) const;
  };
  struct Entry;

  int32_t build(std::span<Entry> entries, int32_t parent);
  size_t divide_by_place(std::span<Entry> entries) const;

  size_t dimensions_;
  std::vector<trace::Box> boxes_;  // by item, as is the next
  std::vector<int32_t> leaves_;
  std::vector<TreeNode> nodes_;
  std::vector<Reach> reaches_;  // for each node and axis
};

}  // namespace flowverify::check
