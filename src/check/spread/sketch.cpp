#include "check/spread/sketch.h"

#include <algorithm>
#include <numeric>

#include "base/sorted.h"

namespace flowverify::check {

Sketch::Sketch(const trace::Trace& trace)
    : events_(trace.events.size()), edges_(trace.edges.begin(), trace.edges.end()) {
  std::iota(events_.begin(), events_.end(), 0);
  starts_.reserve(events_.size() + 1);
  for (const trace::Event& event : trace.events) starts_.push_back(event.after_end);
}

Sketch::Marks Sketch::with_ancestors(Marks marked) const {
  for (Point point = size() - 1; point >= 0; --point) {
    if (marked[point] == 0) continue;
    for (const Point earlier : after(point)) marked[earlier] = 1;
  }
  return marked;
}

// Sorts `points` and drops repeats. It also drops those that the last one directly follows, since an edge
// from the last implies them.
void Sketch::drop_implied(std::vector<Point>& points) const {
  if (points.size() < 2) return;
  sort_without_repeats(points);
  const auto implied = after(points.back());
  std::erase_if(points, [&](Point point) { return std::ranges::binary_search(implied, point); });
}

Sketch Sketch::thinned(const Marks& kept, std::vector<Point>& stand_ins) const {
  const Marks needed = with_ancestors(kept);
  // A point that is dropped has its only predecessor's stand-in.
  stand_ins.assign(size(), ir::kNone);
  Sketch result;
  const size_t fewest = kept.size() - std::ranges::count(kept, 0);
  result.events_.reserve(fewest);
  result.starts_.reserve(fewest + 1);
  result.edges_.reserve(fewest);
  std::vector<Point> before;
  for (Point point = 0; point < size(); ++point) {
    if (needed[point] == 0) continue;
    if (kept[point] == 0 && after(point).size() == 1) {
      stand_ins[point] = stand_ins[after(point).front()];
      continue;
    }
    before.clear();
    for (const Point earlier : after(point)) {
      const Point stand_in = stand_ins[earlier];
      if (stand_in != ir::kNone && (before.empty() || before.back() != stand_in)) before.push_back(stand_in);
    }
    result.drop_implied(before);
    if (kept[point] == 0 && before.size() <= 1) {
      if (!before.empty()) stand_ins[point] = before.front();
      continue;
    }
    stand_ins[point] = result.size();
    result.events_.push_back(events_[point]);
    for (const Point earlier : before) result.edges_.push_back(earlier);
    result.starts_.push_back(result.edges_.size());
  }
  return result;
}

}  // namespace flowverify::check
