#include "interp/window_history.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "interp/written_elements.h"

namespace flowverify::interp {
namespace {

using trace::Box;
using trace::Sighting;

// Where the elements of `part` are, in a dense tensor that holds those of `whole`.
Elements within(Box part, Box whole) {
  Dims shape;
  for (const Interval& side : whole) shape.push_back(side.extent);
  const Dims dense = dense_strides(shape);
  Elements elements;
  for (int axis = 0; axis < shape.size(); ++axis) {
    elements.first += (part[axis].offset - whole[axis].offset) / whole[axis].step * dense[axis];
    elements.shape.push_back(part[axis].extent);
    elements.strides.push_back(part[axis].step / whole[axis].step * dense[axis]);
  }
  return elements;
}

// Calls `visit` with the position of each element in `a` and in `b`, which have one shape.
template <class Visit>
void for_each_pair(const Elements& a, const Elements& b, const Visit& visit, int axis, int64_t in_a,
                   int64_t in_b) {
  if (axis == a.shape.size()) return visit(in_a, in_b);
  const bool is_last = axis + 1 == a.shape.size();
  for (int64_t i = 0; i < a.shape[axis]; ++i, in_a += a.strides[axis], in_b += b.strides[axis]) {
    if (is_last) {
      visit(in_a, in_b);
    } else {
      for_each_pair(a, b, visit, axis + 1, in_a, in_b);
    }
  }
}

bool is_uniform(const View& dense) {
  const size_t size = size_of(dense.type);
  return std::memcmp(dense.data, dense.data + size, (dense.count() - 1) * size) == 0;
}

}  // namespace

uint64_t bits_at(const std::byte* element, size_t size) {
  const auto load = [&](auto bits) -> uint64_t {
    std::memcpy(&bits, element, sizeof bits);
    return bits;
  };
  return size == 4   ? load(uint32_t{})
         : size == 2 ? load(uint16_t{})
         : size == 1 ? load(uint8_t{})
                     : load(uint64_t{});
}

// Goes back through the writes of a box. For each element the first that it meets is the one that the poll
// sees. The next that meets the test is the latest old value on which the poll might finish, and older ones
// need no look, since the poll cannot see them unless it can see that one.
class WindowHistory::Scan {
 public:
  Scan(Box box, PollTest test) : box_(box), test_(test), open_(within(box, box).shape.product()) {
    newer_.assign(open_, kNoWrite);
  }

  bool is_done() const { return open_ == 0; }
  int32_t earliest_seen() const { return earliest_seen_; }
  std::vector<Sighting> take() { return std::move(found_); }

  // `bits_of` gives the bits at a position of the write's box, or nothing if it was never written.
  template <class Bits>
  void pass(const trace::Store& store, Box written, const Bits& bits_of) {
    const std::vector<Interval> shared = trace::intersection(written, box_);
    const Elements in_poll = within(shared, box_);
    const Elements in_write = within(shared, written);
    const auto own = static_cast<int32_t>(stores_.size());
    stores_.push_back(store);
    int64_t seen = 0;
    int64_t unmet = ir::kNone;
    std::map<int32_t, int64_t> replaced_by;  // with an example
    int32_t last_replacement = kNoWrite;
    const auto visit = [&](int64_t element, int64_t position) {
      int32_t& newer = newer_[element];
      if (newer == kSettled) return;
      const std::optional<uint64_t> bits = bits_of(position);
      const bool meets = !bits || test_.is_met_by(*bits);
      if (newer == kNoWrite) {
        seen += meets ? 1 : 0;
        if (!meets && unmet == ir::kNone) unmet = element;
      } else if (meets) {
        if (std::exchange(last_replacement, newer) != newer) replaced_by.try_emplace(newer, element);
        newer = kSettled;
        --open_;
        return;
      }
      newer = own;
    };
    for_each_pair(in_poll, in_write, visit, 0, in_poll.first, in_write.first);

    if (seen > 0) {
      found_.push_back(
          {.kind = seen == in_poll.shape.product() ? Sighting::Kind::kSeen : Sighting::Kind::kPartlySeen,
           .store = store,
           .element = in_poll.first});
      earliest_seen_ = store.turn;
    }
    if (unmet != ir::kNone)
      found_.push_back({.kind = Sighting::Kind::kUnmet, .store = store, .element = unmet});
    for (const auto& [replacement, element] : replaced_by) {
      found_.push_back({.kind = Sighting::Kind::kOld,
                        .store = store,
                        .replacement = stores_[replacement],
                        .element = element});
    }
  }

 private:
  static constexpr int32_t kNoWrite = -1;
  static constexpr int32_t kSettled = -2;

  Box box_;
  PollTest test_;
  int64_t open_;         // how many elements are not settled
  Bulk<int32_t> newer_;  // for each element, the last of `stores_` that wrote it
  std::vector<trace::Store> stores_;
  std::vector<Sighting> found_;
  int32_t earliest_seen_ = ir::kNone;
};

WindowHistory::WindowHistory(Dims shape, ir::Fill fill, int32_t unit) : unit_(unit), fill_(fill) {
  if (unit > 1) shape[shape.size() - 1] /= unit;
  strides_ = dense_strides(shape);
}

View WindowHistory::in_units(View elements) const {
  if (unit_ == 1) return elements;
  elements.type = unit_ == 2 ? DType::kU16 : unit_ == 4 ? DType::kU32 : DType::kU64;
  const int last = elements.shape.size() - 1;
  elements.shape[last] /= unit_;
  for (int axis = 0; axis < last; ++axis) elements.strides[axis] /= unit_;
  return elements;
}

std::vector<Interval> WindowHistory::in_units(Box box) const {
  std::vector<Interval> units(box.begin(), box.end());
  if (unit_ > 1)
    units.back() = {box.back().offset / unit_, last_of(box.back()) / unit_ - box.back().offset / unit_ + 1};
  return units;
}

std::pair<int64_t, int64_t> WindowHistory::ends_of(Box box) const {
  std::pair<int64_t, int64_t> ends;
  for (int axis = 0; axis < strides_.size(); ++axis) {
    ends.first += box[axis].offset * strides_[axis];
    ends.second += last_of(box[axis]) * strides_[axis];
  }
  return ends;
}

void WindowHistory::add(trace::Store store, Box box, const View& window, bool is_in_parts) {
  if (unit_ == 1 || box.back().step <= unit_)
    return add_units(store, in_units(box), in_units(window), is_in_parts);
  // Its bytes are so far apart that they leave out whole units.
  std::vector<Interval> column(box.begin(), box.end());
  for (int64_t i = 0; i < box.back().extent; ++i) {
    column.back() = {box.back().offset + i * box.back().step, 1};
    add_units(store, in_units(column), in_units(window), is_in_parts);
  }
}

void WindowHistory::add_units(trace::Store store, Box box, const View& window, bool is_in_parts) {
  const auto [first, last] = ends_of(box);
  View part{window.data + first * size_of(window.type), window.type};
  for (int axis = 0; axis < strides_.size(); ++axis) {
    part.shape.push_back(box[axis].extent);
    part.strides.push_back(box[axis].step * strides_[axis]);
  }
  const Tensor dense = as_dense(part);
  store.turn = static_cast<int32_t>(writes_.size());
  by_span_[std::bit_width(static_cast<uint64_t>(last - first))][first].push_back(store.turn);
  writes_.push_back({store,
                     {box.begin(), box.end()},
                     clone(is_uniform(dense.view) ? dense_view(part.data, part.type, {}) : dense.view),
                     is_in_parts});
}

// The latest comes first.
std::vector<int32_t> WindowHistory::overlapping(Box box, int32_t since) const {
  const auto [first, last] = ends_of(box);
  std::vector<int32_t> found;
  for (const auto& [width, starts] : by_span_) {
    for (auto at = starts.upper_bound(first - (int64_t{1} << width)); at != starts.end() && at->first <= last;
         ++at) {
      std::copy_if(std::ranges::lower_bound(at->second, since), at->second.end(), std::back_inserter(found),
                   [&](int32_t turn) { return overlap(writes_[turn].box, box); });
    }
  }
  std::ranges::sort(found, std::greater());
  return found;
}

std::vector<Sighting> WindowHistory::sightings(AgentId agent, Box elements, PollTest test) {
  const std::vector<Interval> box = in_units(elements);
  int32_t& since = seen_from_.try_emplace({agent, {box.begin(), box.end()}}, ir::kNone).first->second;
  Scan scan(box, test);
  for (const int32_t turn : overlapping(box, since)) {
    if (scan.is_done()) break;
    const Write& write = writes_[turn];
    const View& data = write.data.view;
    const size_t size = size_of(data.type);
    const size_t step = data.count() == 1 ? 0 : size;
    scan.pass(write.store, write.box,
              [&](int64_t position) { return std::optional(bits_at(data.data + position * step, size)); });
  }
  if (since == ir::kNone && !scan.is_done()) scan.pass({}, box, [&](int64_t /*position*/) { return fill_; });
  since = scan.earliest_seen();
  std::vector<Sighting> found = scan.take();
  for (Sighting& sighting : found) sighting.element *= unit_;
  last_poll_saw_parts_ = std::ranges::any_of(found, [&](const Sighting& sighting) {
    return (sighting.kind == Sighting::Kind::kSeen || sighting.kind == Sighting::Kind::kPartlySeen) &&
           sighting.store.turn != ir::kNone && writes_[sighting.store.turn].is_in_parts;
  });
  return found;
}

}  // namespace flowverify::interp
