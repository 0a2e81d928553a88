#include "check/spread/sketch.h"

#include <algorithm>
#include <numeric>

#include "base/sorted.h"

namespace flowverify::check {
namespace {

// The forest in which a point's parent is its last predecessor. Each point also has a jump to an ancestor,
// with the lengths of a skew-binary list, so a walk towards the root takes logarithmic time.
class Lineage {
 public:
  void add(Sketch::Point parent) {
    if (parent == ir::kNone)
      return points_.push_back({ir::kNone, static_cast<Sketch::Point>(points_.size()), 0});
    const Entry near = points_[parent];
    const Entry far = points_[near.jump];
    const bool doubles = near.depth - far.depth == far.depth - points_[far.jump].depth;
    points_.push_back({parent, doubles ? far.jump : parent, near.depth + 1});
  }

  // `points` are in rising order.
  void drop_ancestors_of_last(std::vector<Sketch::Point>& points) const {
    Sketch::Point at = points.back();
    for (size_t i = points.size() - 1; i-- > 0;) {
      while (at > points[i]) {
        const Entry& entry = points_[at];
        at = entry.depth > 0 && entry.jump >= points[i] ? entry.jump : entry.parent;
      }
      if (at == points[i]) points[i] = ir::kNone;
    }
    std::erase(points, ir::kNone);
  }

 private:
  struct Entry {
    Sketch::Point parent = ir::kNone;
    Sketch::Point jump = 0;
    int32_t depth = 0;
  };
  std::vector<Entry> points_;
};

}  // namespace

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

Sketch Sketch::thinned(const Marks& kept, std::vector<Point>& stand_ins, bool looks_far) const {
  const Marks needed = with_ancestors(kept);
  // A point that is dropped has its only predecessor's stand-in.
  stand_ins.assign(size(), ir::kNone);
  Sketch result;
  const size_t fewest = kept.size() - std::ranges::count(kept, 0);
  result.events_.reserve(fewest);
  result.starts_.reserve(fewest + 1);
  result.edges_.reserve(fewest);
  Lineage lineage;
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
    if (looks_far && before.size() > 1) lineage.drop_ancestors_of_last(before);
    if (kept[point] == 0 && before.size() <= 1) {
      if (!before.empty()) stand_ins[point] = before.front();
      continue;
    }
    if (looks_far) lineage.add(before.empty() ? ir::kNone : before.back());
    stand_ins[point] = result.size();
    result.events_.push_back(events_[point]);
    for (const Point earlier : before) result.edges_.push_back(earlier);
    result.starts_.push_back(result.edges_.size());
  }
  return result;
}

}  // namespace flowverify::check
