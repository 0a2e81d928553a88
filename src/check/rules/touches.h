#pragma once

// Accesses as the search for races sees them.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "check/order/event_graph.h"
#include "trace/trace.h"

namespace flowverify::check {

inline bool only_reads(trace::Access::Mode mode) {
  return mode == trace::Access::Mode::kRead || mode == trace::Access::Mode::kPoll ||
         mode == trace::Access::Mode::kWordRead;
}

// An access, with its place in the run and in the program.
struct Touch {
  Node node = 0;
  trace::Access::Mode mode = trace::Access::Mode::kRead;
  trace::Box box;
  int64_t line = 0;  // as `line_key` gives it

  bool reads() const { return only_reads(mode); }
};

// Whether two overlapping accesses race if they are unordered. Two reads do not, and nor do two atomic
// updates of one kind. A poll is a read, though the rules for it and a write are its own.
inline bool conflict(trace::Access::Mode a, trace::Access::Mode b) {
  using enum trace::Access::Mode;
  if (only_reads(a) && only_reads(b)) return false;
  if (a == b) return a == kWrite || a == kDeviceUpdate || a == kWordStore;
  // What a read of a word gets from a change of it is for the rules on counters to say.
  const auto changes_word = [](trace::Access::Mode mode) {
    return mode == kWordUpdate || mode == kWordStore;
  };
  return !(a == kWordRead && changes_word(b)) && !(b == kWordRead && changes_word(a));
}

// Whether the two are atomic updates of data, which race only if they are on different ranks.
inline bool race_only_across_ranks(trace::Access::Mode a, trace::Access::Mode b) {
  using enum trace::Access::Mode;
  return (a == kDeviceUpdate || a == kAdd) && (b == kDeviceUpdate || b == kAdd);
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

inline bool has_conflict(std::span<const Touch> touches) {
  std::array<bool, trace::Access::kModes> conflicts{};  // by mode: with some touch so far
  std::array<bool, trace::Access::kModes> seen{};
  for (const Touch& touch : touches) {
    const auto mode = static_cast<size_t>(touch.mode);
    if (conflicts[mode]) return true;
    if (std::exchange(seen[mode], true)) continue;
    for (size_t other = 0; other < conflicts.size(); ++other)
      conflicts[other] |= conflict(touch.mode, static_cast<trace::Access::Mode>(other));
  }
  return false;
}

// Splits the touches of one memory into clusters. Along each axis from `axis` on, it cuts at every position
// that no touch spans. It calls `visit` with each cluster that has two conflicting modes, sorted by node.
template <class Visit>
void for_each_cluster(std::span<Touch> touches, const Visit& visit, size_t axis = 0) {
  if (!has_conflict(touches)) return;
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
