#pragma once

// Strided boxes of elements.

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace flowverify::trace {

// The elements offset + i * step, for i from 0 below extent, of one dimension.
struct Interval {
  int64_t offset = 0;
  int64_t extent = 0;
  int64_t step = 1;
  auto operator<=>(const Interval&) const = default;
};

// One interval for each dimension. Boxes that are passed to one function must have equally many.
using Box = std::span<const Interval>;

inline int64_t last_of(const Interval& interval) {
  return interval.offset + (interval.extent - 1) * interval.step;
}

std::optional<Interval> intersection(const Interval& a, const Interval& b);
bool overlap(Box a, Box b);
bool covers(Box outer, Box inner);
std::vector<Interval> intersection(Box a, Box b);  // they must overlap

}  // namespace flowverify::trace
