#pragma once

// The order among some of a trace's events, with nothing else of them.

#include <cstdint>
#include <span>
#include <vector>

#include "trace/trace.h"

namespace flowverify::check {

// Its points are numbered from 0, in the order of their events.
class Sketch {
 public:
  using Point = int32_t;
  using Marks = std::vector<uint8_t>;  // by point

  Sketch() = default;
  explicit Sketch(const trace::Trace& trace);  // with a point for every event

  Point size() const { return static_cast<Point>(events_.size()); }
  trace::EventId event(Point point) const { return events_[point]; }
  std::span<const Point> after(Point point) const {
    return {edges_.data() + starts_[point], edges_.data() + starts_[point + 1]};
  }

  // Has the points that are `kept`, in just the order that they have here. Any other stays only where paths
  // between them meet. Fills `stand_ins` with each kept point's new number.
  // If `looks_far`, it also drops most edges that long paths imply. Without that, each signal that follows a
  // fence would stay as a meeting point, in the slice of every share.
  Sketch thinned(const Marks& kept, std::vector<Point>& stand_ins, bool looks_far = false) const;

 private:
  Marks with_ancestors(Marks marked) const;
  void drop_implied(std::vector<Point>& points) const;

  std::vector<trace::EventId> events_;
  std::vector<uint32_t> starts_{0};
  std::vector<Point> edges_;
};

}  // namespace flowverify::check
