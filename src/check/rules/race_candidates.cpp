#include "check/rules/race_candidates.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory_resource>
#include <unordered_map>

namespace flowverify::check {
namespace {

using Mode = trace::Access::Mode;
using Time = int32_t;  // a position among the touches

constexpr std::array kModes{Mode::kRead, Mode::kWrite, Mode::kAdd};
constexpr int64_t kSearchSteps = 64;
constexpr int64_t kManyRivals = 8;

size_t mix(size_t hash, int64_t value) { return (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15; }

struct SameBox {
  size_t operator()(Box box) const {
    size_t hash = 0;
    for (const trace::Interval& side : box)
      hash = mix(mix(hash, side.offset), side.extent + (side.step << 32));
    return hash;
  }
  bool operator()(Box a, Box b) const {
    return std::equal(a.begin(), a.end(), b.begin(), [](const trace::Interval& x, const trace::Interval& y) {
      return x.offset == y.offset && x.extent == y.extent && x.step == y.step;
    });
  }
};

// Fills in `ids` with each touch's position among the result.
std::vector<Box> distinct_boxes(std::span<const Touch> touches, std::vector<int32_t>& ids) {
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<Box, int32_t, SameBox, SameBox> known(&arena);
  std::vector<Box> boxes;
  ids.reserve(touches.size());
  for (const Touch& touch : touches) {
    const auto [entry, fresh] = known.try_emplace(touch.box, boxes.size());
    if (fresh) boxes.push_back(touch.box);
    ids.push_back(entry->second);
  }
  return boxes;
}

// Every touch up to `time`, of those that matter to its holder, precedes `node`.
struct Checkpoint {
  Node node = ir::kNone;
  Time time = -1;
  int64_t worth = 0;  // the comparisons that it saves
};

// The touches of one box, in one mode, from one line on one rank.
struct Series {
  int64_t line = 0;
  int32_t box = 0;
  int32_t rank = 0;
  Mode mode = Mode::kRead;
  bool operator==(const Series&) const = default;
  size_t operator()(const Series& of) const { return mix(mix(mix(0, of.box), of.rank), of.line); }
};

struct SeriesState {
  Checkpoint latest;
  Checkpoint relied_on;  // by the latest touch, for those that run beside it
  bool raced = false;
};

class RivalScan {
 public:
  RivalScan(const Describer& describer, Order& order, std::span<const Touch> touches)
      : describer_(describer),
        order_(order),
        touches_(touches),
        tree_(distinct_boxes(touches, boxes_)),
        previous_(touches.size()),
        clean_(touches.size()) {}

  void run(const std::function<bool(const Touch&, const Touch&)>& races) {
    for (Time now = 0; now < std::ssize(touches_); ++now) {
      const Touch& touch = touches_[now];
      const EventRef event = order_.graph().ref(touch.node);
      SeriesState& series = series_[{line_key(describer_.where(event)), boxes_[now], event.rank, touch.mode}];
      Checkpoint& settled = settled_[event.rank];

      // Once a series has raced, what came before its last touch has nothing new to tell.
      const bool in_order = series.raced || follows(series.latest, touch.node);
      Checkpoint base = in_order ? series.latest : Checkpoint{};
      for (const Checkpoint* other : {&series.relied_on, &settled}) {
        if (other->time > base.time && follows(*other, touch.node)) base = *other;
      }
      collect_rivals(touch, base);
      for (const Time rival : rivals_) series.raced = races(touches_[rival], touch) || series.raced;

      const bool many = std::ssize(rivals_) >= kManyRivals;
      const bool has_siblings = !in_order && series.latest.node != ir::kNone;
      series.latest = {many && has_siblings && !series.raced ? hoist(touch.node, base, rivals_) : touch.node,
                       now - 1, base.worth + std::ssize(rivals_)};
      series.relied_on = base;
      if (many) settle(settled, now);
      clean_[now] = !series.raced;
      previous_[now] = latest(boxes_[now], touch.mode);
      tree_.touch(boxes_[now], touch.mode, now);
    }
  }

 private:
  Time latest(int32_t box, Mode mode) const { return tree_.times(box)[static_cast<size_t>(mode)]; }

  bool follows(const Checkpoint& checkpoint, Node node) {
    return checkpoint.node != ir::kNone &&
           order_.has_path(checkpoint.node, node, kSearchSteps + checkpoint.worth);
  }
  bool follows(Time time, Node node) { return order_.has_path(touches_[time].node, node, kSearchSteps); }

  // The conflicting touches after `base`, which moves on if a later write that covers this box can serve.
  void collect_rivals(const Touch& touch, Checkpoint& base) {
    const auto age = [&](const BoxTree::Times& times) {
      Time last = -1;
      for (const Mode mode : kModes) {
        if (conflict(mode, touch.mode)) last = std::max(last, times[static_cast<size_t>(mode)]);
      }
      return last;
    };
    near_.clear();
    tree_.find(touch.box, base.time, age, [&](int32_t box) {
      near_.push_back(box);
      const Time written = latest(box, Mode::kWrite);
      if (written <= base.time || !clean_[written] || !covers(tree_.box(box), touch.box)) return;
      if (follows(written, touch.node)) base = {touches_[written].node, written, base.worth};
    });
    rivals_.clear();
    for (const int32_t box : near_) {
      for (const Mode mode : kModes) {
        if (!conflict(mode, touch.mode)) continue;
        for (Time time = latest(box, mode); time > base.time; time = previous_[time]) rivals_.push_back(time);
      }
    }
  }

  // Moves a rank's checkpoint for all boxes on, at a cost in step with the comparisons just made.
  void settle(Checkpoint& settled, Time now) {
    const Node node = touches_[now].node;
    if (settled.node != ir::kNone && !follows(settled, node)) return;
    std::vector<Time> passed;
    for (Time time = settled.time + 1;
         time < now && passed.size() < 4 * rivals_.size() && follows(time, node); ++time) {
      passed.push_back(time);
    }
    if (passed.empty()) return;
    const bool has_siblings = describer_.program().order == ir::Order::kDataflow ||
                              is_async(describer_.program(), order_.graph().event(node));
    settled = {has_siblings ? hoist(node, settled, passed) : node, passed.back(), std::ssize(rivals_)};
  }

  // An early ancestor of `node` that still follows `base` and `times`, and that the node's siblings may
  // share.
  Node hoist(Node node, const Checkpoint& base, std::span<const Time> times) {
    const auto serves = [&](Node candidate) {
      return (base.node == ir::kNone || follows(base, candidate)) &&
             std::all_of(times.rbegin(), times.rend(), [&](Time time) { return follows(time, candidate); });
    };
    for (int step = 0; step < 8; ++step) {
      const auto earlier = order_.predecessors(node);
      const auto nearest = earlier.last(std::min<size_t>(earlier.size(), 4));
      const auto found = std::find_if(nearest.begin(), nearest.end(), serves);
      if (found == nearest.end()) break;
      node = *found;
    }
    return node;
  }

  const Describer& describer_;
  Order& order_;
  std::span<const Touch> touches_;
  std::vector<int32_t> boxes_;  // of each touch, in `tree_`
  BoxTree tree_;
  std::vector<Time> previous_;  // touch of the same box in the same mode
  std::vector<bool> clean_;     // all earlier touches that conflict with it precede it
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Series, SeriesState, Series> series_{&arena_};
  std::map<int32_t, Checkpoint> settled_;  // by rank
  std::vector<int32_t> near_;
  std::vector<Time> rivals_;
};

}  // namespace

void compare_rivals(const Describer& describer, Order& order, std::span<const Touch> touches,
                    const std::function<bool(const Touch&, const Touch&)>& races) {
  if (touches.size() > 3) return RivalScan(describer, order, touches).run(races);
  for (const Touch& later : touches) {
    for (const Touch* earlier = touches.data(); earlier != &later; ++earlier) {
      if (conflict(earlier->mode, later.mode) && overlap(earlier->box, later.box)) races(*earlier, later);
    }
  }
}

}  // namespace flowverify::check
