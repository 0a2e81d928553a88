#pragma once

// Accesses as the search for races sees them.

#include <algorithm>
#include <cstdint>
#include <span>

#include "check/order/event_graph.h"
#include "check/rules/box_tree.h"

namespace flowverify::check {

inline bool only_reads(trace::Access::Mode mode) {
  return mode == trace::Access::Mode::kRead || mode == trace::Access::Mode::kPoll;
}

// An access, with its place in the run and in the program.
struct Touch {
  Node node = 0;
  trace::Access::Mode mode = trace::Access::Mode::kRead;
  Box box;
  int64_t line = 0;  // as `line_key` gives it

  bool reads() const { return only_reads(mode); }
};

// Whether two overlapping accesses race if they are unordered. Two reads do not, and nor do two atomic
// updates of one kind. A poll is a read, though the rules for it and a write are its own.
inline bool conflict(trace::Access::Mode a, trace::Access::Mode b) {
  return !(only_reads(a) && only_reads(b)) && (a != b || a == trace::Access::Mode::kWrite);
}

// Touches of one memory, in the run's order, that overlap none of its other touches.
struct Cluster {
  trace::Memory memory;
  std::span<const Touch> touches;
};

template <class Key>
void sort_touches(std::span<Touch> touches, const Key& key) {
  if (!std::ranges::is_sorted(touches, {}, key)) std::ranges::stable_sort(touches, {}, key);
}

// Splits the touches of one memory into clusters. Along each axis from `axis` on, it cuts at every position
// that no touch spans. It calls `visit` with each cluster that has two conflicting modes, sorted by node.
template <class Visit>
void for_each_cluster(std::span<Touch> touches, const Visit& visit, size_t axis = 0) {
  const auto conflicts = [&](const Touch& touch) { return conflict(touch.mode, touches.front().mode); };
  if (std::none_of(touches.begin() + 1, touches.end(), conflicts)) return;
  if (axis == touches.front().box.size() || touches.size() == 2) {
    sort_touches(touches, &Touch::node);
    return visit(touches);
  }
  sort_touches(touches, [&](const Touch& touch) { return touch.box[axis].offset; });
  for (size_t first = 0, end = 0; first < touches.size(); first = end) {
    int64_t reach = touches[first].box[axis].offset;
    for (; end < touches.size() && touches[end].box[axis].offset <= reach; ++end)
      reach = std::max(reach, last_of(touches[end].box[axis]));
    for_each_cluster(touches.subspan(first, end - first), visit, axis + 1);
  }
}

}  // namespace flowverify::check
