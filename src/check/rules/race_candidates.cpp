#include "check/rules/race_candidates.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <unordered_map>

namespace flowverify::check {
namespace {

using Mode = trace::Access::Mode;
using Time = int32_t;  // a position among the touches

constexpr int64_t kSearchSteps = 64;
constexpr int64_t kManyCandidates = 8;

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

// A node that follows every touch up to `time` that could race with the touch at hand, apart from races that
// have been reported. So if that touch follows `node`, it need not be compared with any of them.
struct Checkpoint {
  Node node = ir::kNone;
  Time time = -1;
  int64_t worth = 0;  // how many comparisons it saves, which bounds the search for a path from it
};

// The touches of one box, in one mode, from one line on one rank, such as those of a loop. They all conflict
// with the same touches, so a checkpoint for one of them serves the next.
struct Series {
  int64_t line = 0;
  int32_t box = 0;
  int32_t rank = 0;
  Mode mode = Mode::kRead;
  bool operator==(const Series&) const = default;
  size_t operator()(const Series& of) const { return mix(mix(mix(0, of.box), of.rank), of.line); }
};

struct SeriesState {
  Time last = -1;        // its latest touch
  Checkpoint latest;     // at that touch, or at an ancestor of it
  Checkpoint relied_on;  // the checkpoint which that touch used; one that runs beside it may too
  bool raced = false;    // whether any touch of the series has raced, or may have
};

// What the scan remembers of each touch that it has passed. The times link the touches into lists.
struct Passed {
  Time earlier_in_series = -1;
  Time other_series = -1;  // the latest touch, before this one, of the same box in the same mode
  bool is_last_of_series = true;
  bool follows_all = false;  // every earlier touch that conflicts with it happens before it
};

class CandidateScan {
 public:
  CandidateScan(const ir::Program& program, Order& order, const Cluster& cluster, RaceJudge& judge)
      : program_(program),
        order_(order),
        cluster_(cluster),
        judge_(judge),
        touches_(cluster.touches),
        tree_(distinct_boxes(touches_, boxes_)),
        passed_(touches_.size()) {
    for (const Touch& touch : touches_) {
      if (std::ranges::find(modes_, touch.mode) == modes_.end()) modes_.push_back(touch.mode);
    }
    std::ranges::sort(modes_);
  }

  void pass(Time now) {
    const Touch& touch = touches_[now];
    const int32_t rank = order_.graph().rank(touch.node);
    SeriesState& series = series_[{touch.line, boxes_[now], rank, touch.mode}];
    Checkpoint& settled = settled_[rank];

    const bool in_order = follows(series.latest, touch.node);
    Checkpoint base = in_order ? series.latest : Checkpoint{};
    for (const Checkpoint* other : {&series.relied_on, &settled}) {
      if (other->time > base.time && follows(*other, touch.node)) base = *other;
    }
    find_near_boxes(touch, base);
    ordered_.clear();
    for (const int32_t box : near_) {
      for (const Mode mode : modes_) {
        if (conflict(mode, touch.mode) && !follows_all_since(base.time, box, mode, touch))
          series.raced = true;
      }
    }

    const bool many = std::ssize(ordered_) >= kManyCandidates;
    const bool has_siblings = !in_order && series.latest.node != ir::kNone;
    series.latest = {many && has_siblings ? hoist(touch.node, base, ordered_) : touch.node, now - 1,
                     base.worth + std::ssize(ordered_)};
    series.relied_on = base;
    if (many) settle(settled, now);

    passed_[now] = {series.last, latest(boxes_[now], touch.mode), true, !series.raced};
    if (series.last >= 0) passed_[series.last].is_last_of_series = false;
    series.last = now;
    tree_.touch(boxes_[now], touch.mode, now);
  }

 private:
  Time latest(int32_t box, Mode mode) const { return tree_.times(box)[static_cast<size_t>(mode)]; }

  bool follows(const Checkpoint& checkpoint, Node node) {
    return checkpoint.node != ir::kNone &&
           order_.is_quick_to_prove(checkpoint.node, node, kSearchSteps + checkpoint.worth);
  }
  bool follows(Time time, Node node) {
    return order_.is_quick_to_prove(touches_[time].node, node, kSearchSteps);
  }

  // Fills `near_` with the overlapping boxes that have a conflicting touch after `base`. A write that covers
  // this touch's box, and follows all that conflicts with it, is a checkpoint too. So `base` may move
  // forward.
  void find_near_boxes(const Touch& touch, Checkpoint& base) {
    const auto age = [&](const BoxTree::Times& times) {
      Time last = -1;
      for (const Mode mode : modes_) {
        if (conflict(mode, touch.mode)) last = std::max(last, times[static_cast<size_t>(mode)]);
      }
      return last;
    };
    near_.clear();
    tree_.find(touch.box, base.time, age, [&](int32_t box) {
      near_.push_back(box);
      const Time written = latest(box, Mode::kWrite);
      if (written <= base.time || !passed_[written].follows_all || !covers(tree_.box(box), touch.box)) return;
      if (follows(written, touch.node)) base = {touches_[written].node, written, base.worth};
    });
  }

  // Compares the touch with those of one box and mode after `since`, a series at a time, and returns whether
  // it follows them all. A series needs only one race, so one whose race has been reported is skipped, and
  // then the result is false.
  bool follows_all_since(Time since, int32_t box, Mode mode, const Touch& touch) {
    bool all = true;
    for (Time last = latest(box, mode); last > since; last = next_series(last)) {
      Time time = last;
      if (!judge_.is_excused(touches_[last], touch)) {
        for (; time > since && !judge_.report_if_unordered(cluster_, touches_[time], touch);
             time = passed_[time].earlier_in_series)
          ordered_.push_back(time);
      }
      all = all && time <= since;
    }
    return all;
  }

  // Steps from the last touch of one series to the last touch of the next older one. On the way it unlinks
  // the touches that are no longer the last of their series.
  Time next_series(Time last) {
    Time& next = passed_[last].other_series;
    while (next >= 0 && !passed_[next].is_last_of_series) next = passed_[next].other_series;
    return next;
  }

  // The first touch of a series has no checkpoint of its own, so each rank keeps one that holds for all
  // boxes. This moves it forward, and spends no more than a few times the cost of the comparisons just made.
  void settle(Checkpoint& settled, Time now) {
    const Node node = touches_[now].node;
    if (settled.node != ir::kNone && !follows(settled, node)) return;
    std::vector<Time> times;
    for (Time time = settled.time + 1;
         time < now && times.size() < 4 * ordered_.size() && follows(time, node); ++time)
      times.push_back(time);
    if (times.empty()) return;
    const trace::Event& event = order_.graph().event(node);
    const bool has_siblings =
        program_.order == ir::Order::kDataflow || event.agent != trace::kMainAgent || event.async;
    settled = {has_siblings ? hoist(node, settled, times) : node, times.back(), std::ssize(ordered_)};
  }

  // Siblings are touches that run side by side, such as those of the agents of a Parallel, so none is a
  // checkpoint for another. This finds an early ancestor of `node` that still follows `base` and the touches
  // at `times`. The siblings are likely to follow that ancestor too, so it makes a better checkpoint.
  Node hoist(Node node, const Checkpoint& base, std::span<const Time> times) {
    const auto serves = [&](Node candidate) {
      return (base.node == ir::kNone || follows(base, candidate)) &&
             std::all_of(times.begin(), times.end(), [&](Time time) { return follows(time, candidate); });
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

  const ir::Program& program_;
  Order& order_;
  const Cluster& cluster_;
  RaceJudge& judge_;
  std::span<const Touch> touches_;
  std::vector<Mode> modes_;     // that the touches have
  std::vector<int32_t> boxes_;  // of each touch, in `tree_`
  BoxTree tree_;
  std::vector<Passed> passed_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Series, SeriesState, Series> series_{&arena_};
  std::map<int32_t, Checkpoint> settled_;  // by rank
  std::vector<int32_t> near_;              // the boxes that may conflict with the touch at hand
  std::vector<Time> ordered_;              // the candidates that turned out to happen before it
};

}  // namespace

void try_race_candidates(const ir::Program& program, Order& order, const Cluster& cluster, RaceJudge& judge) {
  if (cluster.touches.size() > 3) {
    CandidateScan scan(program, order, cluster, judge);
    for (Time now = 0; now < std::ssize(cluster.touches); ++now) scan.pass(now);
    return;
  }
  for (const Touch& later : cluster.touches) {
    for (const Touch* earlier = cluster.touches.data(); earlier != &later; ++earlier) {
      if (conflict(earlier->mode, later.mode) && overlap(earlier->box, later.box) &&
          !judge.is_excused(*earlier, later))
        judge.report_if_unordered(cluster, *earlier, later);
    }
  }
}

}  // namespace flowverify::check
