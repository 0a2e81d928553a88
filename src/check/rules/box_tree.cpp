#include "check/rules/box_tree.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace flowverify::check {
namespace {

// A shape gets a subtree of its own only if this many boxes have it. Otherwise boxes of many shapes would be
// scattered over the tree, however close they lie.
constexpr int kFewestOfAShape = 16;
constexpr int64_t kMostElementsTried = 16;

int64_t stride_along(const trace::Interval& side) { return side.extent == 1 ? 1 : side.step; }
int64_t length_along(const trace::Interval& side) { return last_of(side) - side.offset + 1; }

int64_t remainder_by(int64_t value, int64_t step) {
  const int64_t remainder = value % step;
  return remainder < 0 ? remainder + step : remainder;
}

// Equal for boxes that have the same steps and roughly the same lengths. Rows and columns differ in it, and
// so do single elements and long prefixes. Mixed in one subtree, they would reach everywhere.
int64_t shape_class(trace::Box box) {
  uint64_t hash = 0;
  for (const trace::Interval& side : box) {
    const uint64_t magnitude = std::bit_width(static_cast<uint64_t>(length_along(side))) / 3;
    hash = (hash ^ hash >> 29 ^ (static_cast<uint64_t>(stride_along(side)) << 5 | magnitude)) *
           0x9e3779b97f4a7c15;
  }
  return static_cast<int64_t>(hash | 1);
}

}  // namespace

struct BoxTree::Entry {
  std::array<int64_t, std::tuple_size_v<Group> + 1> key;  // its group, then its shape or 0 if that is rare
  int32_t item;
};

BoxTree::BoxTree(std::span<const Item> items)
    : dimensions_(items.front().box.size()), leaves_(items.size()), reaches_(2 * items.size() * dimensions_) {
  std::vector<Entry> entries;
  entries.reserve(items.size());
  boxes_.reserve(items.size());
  for (const auto& [box, group] : items) {
    entries.push_back({{group[0], group[1], group[2], 0}, static_cast<int32_t>(boxes_.size())});
    boxes_.push_back(box);
  }
  if (std::ssize(items) > kFewestOfAShape) {
    std::unordered_map<int64_t, int> counts;
    for (Entry& entry : entries) ++counts[entry.key.back() = shape_class(boxes_[entry.item])];
    for (Entry& entry : entries) {
      if (counts[entry.key.back()] < kFewestOfAShape) entry.key.back() = 0;
    }
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return std::tie(a.key, a.item) < std::tie(b.key, b.item); });
  nodes_.reserve(2 * items.size());
  build(entries, kNoNode);
}

int32_t BoxTree::build(std::span<Entry> entries, int32_t parent) {
  const int32_t at = size();
  const int32_t item = entries.front().item;
  nodes_.push_back({.parent = parent, .item = item});
  if (entries.size() == 1) {
    leaves_[item] = at;
    for (size_t d = 0; d < dimensions_; ++d) {
      const trace::Interval& side = boxes_[item][d];
      const int64_t remainder = remainder_by(side.offset, stride_along(side));
      reaches_[at * dimensions_ + d] = {side.offset, last_of(side), stride_along(side), remainder, remainder};
    }
    return at;
  }

  // The cut is at the first part of the key that differs, as near to the middle as that allows.
  const auto& key = entries.front().key;
  const size_t level = std::mismatch(key.begin(), key.end(), entries.back().key.begin()).first - key.begin();
  size_t cut = 0;
  if (level == key.size()) {
    cut = divide_by_place(entries);
  } else {
    const auto part = [&](const Entry& entry) { return entry.key[level]; };
    const int64_t middle = part(entries[entries.size() / 2]);
    const size_t before = std::ranges::lower_bound(entries, middle, {}, part) - entries.begin();
    const size_t after = std::ranges::upper_bound(entries, middle, {}, part) - entries.begin();
    cut = before > entries.size() - after ? before : after;
  }
  const int32_t first = build(entries.first(cut), at);
  const int32_t second = build(entries.subspan(cut), at);
  nodes_[at].second = second;
  for (size_t d = 0; d < dimensions_; ++d) {
    Reach& reach = reaches_[at * dimensions_ + d] = reaches_[first * dimensions_ + d];
    reach.widen(reaches_[second * dimensions_ + d]);
  }
  return at;
}

// Halves the entries by the coordinate in which a sample of them lies furthest apart. Each axis has two: a
// box's centre, measured in lengths of the boxes, and the remainder of its elements by its step.
size_t BoxTree::divide_by_place(std::span<Entry> entries) const {
  const size_t half = entries.size() / 2;
  if (entries.size() == 2 || dimensions_ == 0) return half;  // the boxes of a scalar are all alike
  const auto coordinate = [&](const Entry& entry, size_t axis, bool is_remainder) {
    const trace::Interval& side = boxes_[entry.item][axis];
    return is_remainder ? side.offset % side.step : side.offset + (last_of(side) - side.offset) / 2;
  };
  // Boxes that are made in nested loops repeat with a period, in which an even sample could be caught.
  const size_t samples = std::min<size_t>(entries.size(), 16);
  const auto sample = [&](size_t i) -> const Entry& {
    return entries[samples == entries.size() ? i : (i * 0x9e3779b97f4a7c15 >> 32) % entries.size()];
  };
  std::pair<size_t, bool> best{0, false};
  double best_score = -1;
  for (size_t axis = 0; axis < dimensions_; ++axis) {
    const int64_t step = stride_along(boxes_[entries.front().item][axis]);
    bool has_one_step = step > 1;
    double lengths = 0;
    for (size_t i = 0; i < samples; ++i) {
      const trace::Interval& side = boxes_[sample(i).item][axis];
      lengths += static_cast<double>(length_along(side));
      has_one_step = has_one_step && stride_along(side) == step;
    }
    for (const bool is_remainder : {false, true}) {
      if (is_remainder && !has_one_step) continue;
      int64_t low = INT64_MAX;
      int64_t high = INT64_MIN;
      for (size_t i = 0; i < samples; ++i) {
        const int64_t value = coordinate(sample(i), axis, is_remainder);
        low = std::min(low, value);
        high = std::max(high, value);
      }
      const double score =
          static_cast<double>(high - low) / (is_remainder ? 1 : lengths / static_cast<double>(samples));
      if (score > best_score) std::tie(best, best_score) = std::pair(std::pair(axis, is_remainder), score);
    }
  }
  std::nth_element(entries.begin(), entries.begin() + half, entries.end(),
                   [&](const Entry& a, const Entry& b) {
                     return std::pair(coordinate(a, best.first, best.second), a.item) <
                            std::pair(coordinate(b, best.first, best.second), b.item);
                   });
  return half;
}

bool BoxTree::may_overlap(int32_t at, trace::Box box) const {
  for (size_t d = 0; d < dimensions_; ++d) {
    if (!reaches_[at * dimensions_ + d].may_meet(box[d])) return false;
  }
  return !is_leaf(at) || trace::overlap(boxes_[item(at)], box);
}

void BoxTree::Reach::widen(const Reach& other) {
  first = std::min(first, other.first);
  last = std::max(last, other.last);
  if (step != other.step) step = 1;
  low = std::min(low, other.low);
  high = std::max(high, other.high);
}

bool BoxTree::Reach::may_meet(const trace::Interval& side) const {
  if (side.offset > last || last_of(side) < first) return false;
  const int64_t stride = stride_along(side);
  if (stride == 1 && step == 1) return true;

  // Only the elements from `first` to `last` matter.
  const int64_t start =
      side.offset >= first ? side.offset : first + remainder_by(side.offset - first, stride);
  if (start > last) return false;
  if (step == 1) return true;
  const int64_t more = (std::min(last, last_of(side)) - start) / stride;

  // From one element to the next, the remainder moves by `drift`. So all lie on one arc of a circle.
  const int64_t width = high - low;
  const int64_t ahead = stride % step;
  const int64_t drift = ahead > step / 2 ? ahead - step : ahead;
  const int64_t arc = std::abs(drift) * more;
  const int64_t arc_start = drift < 0 ? start - arc : start;
  if (remainder_by(low - arc_start, step) > arc && remainder_by(arc_start - low, step) > width) return false;
  if (std::abs(drift) <= 1) return true;

  if (more >= kMostElementsTried) return remainder_by(start - low, std::gcd(stride, step)) <= width;
  for (int64_t i = 0; i <= more; ++i) {
    if (remainder_by(start + i * stride - low, step) <= width) return true;
  }
  return false;
}

}  // namespace flowverify::check
