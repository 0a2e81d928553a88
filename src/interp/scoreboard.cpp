#include "interp/scoreboard.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace flowverify::interp {
namespace {

bool nowhere_above(const Dims& a, const Dims& b) { return std::ranges::equal(a, b, std::less_equal()); }

}  // namespace

Scoreboard::Entry Scoreboard::entry_for(Position position, Entry::Kind kind, const Dims& shape,
                                        std::span<const Interval> box) {
  Entry entry{position, kind};
  for (int axis = 0; axis < shape.size(); ++axis) {
    entry.low.push_back(box[axis].offset);
    entry.high.push_back(box[axis].offset + (box[axis].extent - 1) * box[axis].step);
    entry.first = entry.first * shape[axis] + entry.low.back();
    entry.last = entry.last * shape[axis] + entry.high.back();
  }
  return entry;
}

bool Scoreboard::covers(const Entry& outer, const Entry& inner) {
  return nowhere_above(outer.low, inner.low) && nowhere_above(inner.high, outer.high);
}

void Scoreboard::shelve(const Entry& entry) {
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(entry.last - entry.first)));
  before_[bits].emplace(entry.first, entry);
}

// `visit` returns whether to forget the earlier entry that it is given.
template <class Visit>
void Scoreboard::for_each_overlap(const Entry& entry, const Visit& visit) {
  for (auto& [bits, shelf] : before_) {
    auto at = shelf.upper_bound(entry.first - (int64_t{1} << bits));
    while (at != shelf.end() && at->first <= entry.last) {
      const Entry& other = at->second;
      const bool overlaps = nowhere_above(other.low, entry.high) && nowhere_above(entry.low, other.high);
      at = overlaps && visit(other) ? shelf.erase(at) : std::next(at);
    }
  }
}

void Scoreboard::read(Position position, const Dims& shape, std::span<const Interval> box) {
  since_.push_back(entry_for(position, Entry::Kind::kRead, shape, box));
}

void Scoreboard::write(Position position, const Dims& shape, std::span<const Interval> box,
                       std::vector<Position>& inputs) {
  const Entry::Kind kind = parallel_ ? Entry::Kind::kParallelWrite : Entry::Kind::kWrite;
  const Entry entry = entry_for(position, kind, shape, box);
  // An atomic update reads what it writes. That read must not hold back the next parallel update.
  for (auto own = since_.rbegin(); own != since_.rend() && own->position == position; ++own) {
    if (covers(entry, *own)) own->kind = kind;
  }
  for_each_overlap(since_.emplace_back(entry), [&](const Entry& earlier) {
    const bool side_by_side = (parallel_ && earlier.kind == Entry::Kind::kParallelWrite) ||
                              (only_writes_ && earlier.kind == Entry::Kind::kRead);
    if (!side_by_side) inputs.push_back(earlier.position);
    return false;
  });
}

void Scoreboard::interlock(bool parallel, bool only_writes) {
  // A write stands for the earlier entries within its box, since whatever depends on it follows them too.
  for (const Entry& entry : since_) {
    if (entry.kind != Entry::Kind::kWrite) continue;
    for_each_overlap(entry, [&](const Entry& earlier) {
      return covers(entry, earlier) && !(only_writes_ && earlier.kind == Entry::Kind::kRead);
    });
  }
  for (const Entry& entry : std::exchange(since_, {})) shelve(entry);
  parallel_ = parallel;
  only_writes_ = only_writes;
}

void Scoreboard::hand_over(Position position, const Dims& shape, std::span<const Interval> box,
                           std::vector<Position>& inputs) {
  const Entry entry = entry_for(position, Entry::Kind::kWrite, shape, box);
  for_each_overlap(entry, [&](const Entry& earlier) {
    if (earlier.position == position || !covers(entry, earlier)) return false;
    inputs.push_back(earlier.position);
    return true;
  });
  shelve(entry);
}

void Scoreboard::take_over(const Dims& shape, std::span<const Interval> box, std::vector<Position>& inputs) {
  for_each_overlap(entry_for(ir::kNone, Entry::Kind::kRead, shape, box), [&](const Entry& earlier) {
    inputs.push_back(earlier.position);
    return false;
  });
}

}  // namespace flowverify::interp
