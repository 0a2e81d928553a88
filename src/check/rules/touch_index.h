#pragma once

// Finds the earlier touches of a cluster that overlap a touch, newest first, and passes over whole subtrees
// of those that need no look.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "check/order/happens_before.h"
#include "check/rules/box_tree.h"
#include "check/rules/touches.h"

namespace flowverify::check {

using Time = int32_t;  // a position among the touches of a cluster

// How far a search for a path goes where a "no" costs only more comparisons.
inline constexpr int64_t kSearchSteps = 64;

// A series is the touches of one box, in one mode, from one line on one rank, such as those of a loop. Each
// series is a leaf of a tree, and each mode a subtree.
class TouchIndex {
 public:
  TouchIndex(Order& order, std::span<const Touch> touches);

  int32_t series_count() const { return static_cast<int32_t>(series_.size()); }
  int32_t series_of(Time time) const { return links_[time].series; }
  Time earlier_in_series(Time time) const { return links_[time].earlier; }  // -1 before the first

  // Makes a touch visible in the tree. They must come in order.
  void add(Time time);

  // At first the tree is divided only by place, which is best if a touch overlaps few others. This divides it
  // by rank and by line first, so that the touches of a subtree tend to be ordered or excused together.
  void divide_by_origin();
  bool is_divided_by_origin() const { return is_divided_by_origin_; }

  const BoxTree& tree() const { return *tree_; }
  std::span<const int32_t> roots() const { return roots_; }  // of the modes
  trace::Access::Mode mode(int32_t at) const { return sample(at).mode; }
  bool has_one_origin(int32_t at) const { return subtrees_[at].has_one_origin; }  // one line on one rank
  Time latest(int32_t at) const { return subtrees_[at].latest; }                  // -1 if it has no touch yet

  // The same, leaving out the leaves that have been set aside since their last touch.
  Time latest_kept(int32_t at) const { return subtrees_[at].latest_kept; }
  void set_aside(int32_t leaf);

  // A node that all the subtree's touches so far happen before, or kNone if none is easy to find.
  Node witness(int32_t at);

 private:
  struct Link {
    int32_t series = 0;
    Time earlier = -1;
  };
  struct Series {
    Time first = 0;
    Time last = -1;  // of those that have been added
  };
  struct Subtree {
    Time latest = -1;
    Time latest_kept = -1;
    Time witnessed = -1;  // what `latest` was when `witness` was found
    Node witness = ir::kNone;
    bool has_one_origin = true;
  };

  const Touch& sample(int32_t at) const { return touches_[series_[tree_->item(at)].first]; }
  int32_t rank_of(const Touch& touch) const { return order_.graph().rank(touch.node); }
  void plant(std::span<const BoxTree::Item> items);
  Node after_both(Node a, Node b);

  Order& order_;
  std::span<const Touch> touches_;
  std::vector<Link> links_;  // by time
  std::vector<Series> series_;
  std::optional<BoxTree> tree_;
  std::vector<Subtree> subtrees_;  // by node of the tree
  std::vector<int32_t> roots_;
  bool is_divided_by_origin_ = false;
};

}  // namespace flowverify::check
