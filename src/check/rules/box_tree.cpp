#include "check/rules/box_tree.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace flowverify::check {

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
      const trace::Interval& side = boxes_[ids[i]][d];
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
