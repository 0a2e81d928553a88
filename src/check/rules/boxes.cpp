#include "check/rules/boxes.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace flowverify::check {
namespace {

using trace::Interval;
__extension__ using Wide = __int128;

int64_t step_of(const Interval& interval) { return interval.extent == 1 ? 1 : interval.step; }

// The x with a * x = 1 modulo m, up to a multiple of m. They have no common factor.
int64_t modular_inverse(int64_t a, int64_t m) {
  int64_t x = 1;
  int64_t next = 0;
  while (m != 0) {
    x = std::exchange(next, x - a / m * next);
    a = std::exchange(m, a % m);
  }
  return x;
}

}  // namespace

std::optional<Interval> intersection(const Interval& a, const Interval& b) {
  const int64_t first = std::max(a.offset, b.offset);
  const int64_t last = std::min(last_of(a), last_of(b));
  if (first > last) return std::nullopt;
  const int64_t a_step = step_of(a);
  const int64_t b_step = step_of(b);
  if (a_step == 1 && b_step == 1) return Interval{first, last - first + 1, 1};

  // By the Chinese remainder theorem, what both hold is one progression.
  const int64_t common = std::gcd(a_step, b_step);
  if ((b.offset - a.offset) % common != 0) return std::nullopt;
  const int64_t period = b_step / common;
  const Wide step = Wide{a_step} * period;
  const Wide steps = Wide{(b.offset - a.offset) / common} * modular_inverse(a_step / common, period) % period;
  const Wide start = first + ((a.offset + steps * a_step - first) % step + step) % step;
  if (start > last) return std::nullopt;
  const auto extent = static_cast<int64_t>((last - start) / step + 1);
  return Interval{static_cast<int64_t>(start), extent, extent == 1 ? 1 : static_cast<int64_t>(step)};
}

bool overlap(Box a, Box b) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [](const Interval& x, const Interval& y) { return intersection(x, y).has_value(); });
}

bool covers(Box outer, Box inner) {
  return std::equal(outer.begin(), outer.end(), inner.begin(), [](const Interval& out, const Interval& in) {
    const auto shared = intersection(out, in);
    return shared && shared->extent == in.extent;
  });
}

BoxTree::BoxTree(std::vector<Box> boxes)
    : boxes_(std::move(boxes)),
      dimensions_(boxes_.front().size()),
      hulls_(2 * boxes_.size() * dimensions_),
      leaves_(boxes_.size()) {
  nodes_.reserve(2 * boxes_.size());
  std::vector<int32_t> ids(boxes_.size());
  std::iota(ids.begin(), ids.end(), 0);
  build(ids, ir::kNone);
}

int32_t BoxTree::build(std::span<int32_t> ids, int32_t parent) {
  const auto at = static_cast<int32_t>(nodes_.size());
  nodes_.push_back({.parent = parent});
  if (ids.size() == 1) {
    nodes_[at].box = ids.front();
    leaves_[ids.front()] = at;
    const Box only = boxes_[ids.front()];
    for (size_t d = 0; d < dimensions_; ++d)
      hulls_[at * dimensions_ + d] = {only[d].offset, last_of(only[d])};
    return at;
  }
  const size_t axis = split_axis(ids);
  const size_t half = ids.size() / 2;
  const auto centre = [&](int32_t id) { return boxes_[id][axis].offset + last_of(boxes_[id][axis]); };
  std::nth_element(ids.begin(), ids.begin() + half, ids.end(),
                   [&](int32_t a, int32_t b) { return std::pair(centre(a), a) < std::pair(centre(b), b); });
  const int32_t first = build(ids.first(half), at);
  const int32_t second = build(ids.subspan(half), at);
  nodes_[at].second = second;
  for (size_t d = 0; d < dimensions_; ++d) {
    const Bounds a = hulls_[first * dimensions_ + d];
    const Bounds b = hulls_[second * dimensions_ + d];
    hulls_[at * dimensions_ + d] = {std::min(a.first, b.first), std::max(a.last, b.last)};
  }
  return at;
}

// The axis along which a sample of the boxes lies furthest apart, relative to their size.
size_t BoxTree::split_axis(std::span<const int32_t> ids) const {
  const size_t stride = ids.size() / 16 + 1;
  size_t best = 0;
  double best_score = -1;
  for (size_t d = 0; d < dimensions_; ++d) {
    Bounds centres{INT64_MAX, INT64_MIN};
    double lengths = 0;
    for (size_t i = 0; i < ids.size(); i += stride) {
      const Interval& side = boxes_[ids[i]][d];
      const int64_t centre = side.offset + last_of(side);
      centres = {std::min(centres.first, centre), std::max(centres.last, centre)};
      lengths += static_cast<double>(last_of(side) - side.offset + 1);
    }
    const double score = static_cast<double>(centres.last - centres.first) / lengths;
    if (score > best_score) std::tie(best, best_score) = std::pair(d, score);
  }
  return best;
}

void BoxTree::touch(int32_t id, trace::Access::Mode mode, int32_t time) {
  for (int32_t at = leaves_[id]; at != ir::kNone; at = nodes_[at].parent) {
    nodes_[at].times[static_cast<size_t>(mode)] = time;
  }
}

bool BoxTree::hull_meets(int32_t at, Box near) const {
  for (size_t d = 0; d < dimensions_; ++d) {
    const Bounds& hull = hulls_[at * dimensions_ + d];
    if (near[d].offset > hull.last || last_of(near[d]) < hull.first) return false;
  }
  return true;
}

}  // namespace flowverify::check
