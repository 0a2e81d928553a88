#include "check/rules/race_candidates.h"

#include <algorithm>
#include <map>

#include "check/rules/touch_index.h"

namespace flowverify::check {
namespace {

constexpr int64_t kManyCandidates = 8;
// Once the scan has looked at this many candidates for each touch of the cluster, the index is divided anew.
constexpr int64_t kCandidatesForTouch = 8;

// A node that follows every touch up to `time` that could race with the touch at hand, apart from those that
// need no look. So if that touch follows `node`, it need not be compared with any of them.
struct Checkpoint {
  Node node = ir::kNone;
  Time time = -1;
  int64_t worth = 0;  // how many comparisons it saves, which bounds the search for a path from it
};

// The touches of a series all conflict with the same touches, so a checkpoint for one serves the next.
struct SeriesState {
  Checkpoint latest;     // at its latest touch, or at an ancestor of that
  Checkpoint relied_on;  // the checkpoint which that touch used; one that runs beside it may too
  bool raced = false;    // whether any touch of the series has raced, or may have
};

// A subtree of the index, of which the touches up to `time` are still to be looked at.
struct Pending {
  Time time = -1;
  int32_t at = 0;
  bool operator<(const Pending& other) const { return time < other.time; }
};

class CandidateScan {
 public:
  CandidateScan(const ir::Program& program, Order& order, const Cluster& cluster, RaceJudge& judge)
      : program_(program),
        order_(order),
        cluster_(cluster),
        judge_(judge),
        touches_(cluster.touches),
        index_(order, touches_),
        series_(index_.series_count()),
        follows_all_(touches_.size()) {}

  void pass(Time now) {
    if (!index_.is_divided_by_origin() && candidates_ > kCandidatesForTouch * std::ssize(touches_))
      index_.divide_by_origin();
    const Touch& touch = touches_[now];
    SeriesState& series = series_[index_.series_of(now)];
    Checkpoint& settled = settled_[order_.graph().rank(touch.node)];

    const bool in_order = follows(series.latest, touch.node);
    Checkpoint base = in_order ? series.latest : Checkpoint{};
    for (const Checkpoint* other : {&series.relied_on, &settled}) {
      if (other->time > base.time && follows(*other, touch.node)) base = *other;
    }
    if (!follows_all_since(base, touch)) series.raced = true;

    const bool many = std::ssize(ordered_) >= kManyCandidates;
    const bool has_siblings = !in_order && series.latest.node != ir::kNone;
    series.latest = {many && has_siblings ? hoist(touch.node, base, ordered_) : touch.node, now - 1,
                     base.worth + std::ssize(ordered_)};
    series.relied_on = base;
    if (many) settle(settled, now);

    follows_all_[now] = !series.raced;
    index_.add(now);
  }

 private:
  bool follows(const Checkpoint& checkpoint, Node node) {
    return checkpoint.node != ir::kNone &&
           order_.is_quick_to_prove(checkpoint.node, node, kSearchSteps + checkpoint.worth);
  }
  bool follows(Node earlier, Node node) {
    return earlier != ir::kNone && order_.is_quick_to_prove(earlier, node, kSearchSteps);
  }

  // Compares the touch with those after `base` that overlap and conflict with it, newest first, and returns
  // whether it follows them all. If some need no look, the result is false. `base` may move forward.
  bool follows_all_since(Checkpoint& base, const Touch& touch) {
    const BoxTree& tree = index_.tree();
    const auto put_off = [&](Time time, int32_t at) {
      if (time <= base.time) return;
      pending_.push_back({time, at});
      std::push_heap(pending_.begin(), pending_.end());
    };
    const auto offer = [&](int32_t at) {
      if (index_.latest(at) > base.time && tree.may_overlap(at, touch.box)) put_off(index_.latest(at), at);
    };
    ordered_.clear();
    pending_.clear();
    for (const int32_t root : index_.roots()) {
      if (conflict(index_.mode(root), touch.mode)) offer(root);
    }
    bool all = true;
    while (!pending_.empty()) {
      std::pop_heap(pending_.begin(), pending_.end());
      const auto [time, at] = pending_.back();
      pending_.pop_back();
      const Touch& other = touches_[time];
      const bool is_leaf = tree.is_leaf(at);
      if (is_leaf) ++candidates_;
      if (is_leaf && is_checkpoint(time, touch)) {
        base = {other.node, time, base.worth};
        break;
      }
      if (const auto looks = judge_.looks(cluster_, touch, other.mode); looks != RaceJudge::Looks::kAtAll) {
        all = false;
        if (looks == RaceJudge::Looks::kAtNone) continue;
        if (is_leaf && judge_.is_at_fault(cluster_, other)) index_.set_aside(at);
        if (index_.latest_kept(at) < time) {
          put_off(index_.latest_kept(at), at);
          continue;
        }
      }
      if (index_.has_one_origin(at) && judge_.is_excused(other, touch)) {
        all = false;
        continue;
      }
      if (follows_witness({time, at}, base.time, touch)) {
        ordered_.push_back(index_.witness(at));
      } else if (!is_leaf) {
        for (const int32_t child : tree.children(at)) offer(child);
      } else if (judge_.report_if_unordered(cluster_, other, touch)) {
        all = false;
      } else {
        ordered_.push_back(other.node);
        put_off(index_.earlier_in_series(time), at);
      }
    }
    return all;
  }

  // A write that covers the touch's box, and follows all that conflicts with it, is a checkpoint too.
  bool is_checkpoint(Time time, const Touch& touch) {
    const Touch& other = touches_[time];
    return other.mode == trace::Access::Mode::kWrite && follows_all_[time] && covers(other.box, touch.box) &&
           follows(other.node, touch.node);
  }

  // Whether one question shows that the touch follows the whole subtree. It is asked once, and only if it can
  // save some.
  bool follows_witness(Pending subtree, Time since, const Touch& touch) {
    const auto [time, at] = subtree;
    if (!index_.is_divided_by_origin()) return false;
    if (index_.tree().is_leaf(at) && (time != index_.latest(at) || index_.earlier_in_series(time) <= since))
      return false;
    return follows(index_.witness(at), touch.node);
  }

  // The first touch of a series has no checkpoint of its own, so each rank keeps one that holds for all
  // boxes. This moves it forward, and spends no more than a few times the cost of the comparisons just made.
  void settle(Checkpoint& settled, Time now) {
    const Node node = touches_[now].node;
    if (settled.node != ir::kNone && !follows(settled, node)) return;
    std::vector<Node> passed;
    Time time = settled.time + 1;
    for (; time < now && passed.size() < 4 * ordered_.size() && follows(touches_[time].node, node); ++time)
      passed.push_back(touches_[time].node);
    if (passed.empty()) return;
    const trace::Event& event = order_.graph().event(node);
    const bool has_siblings =
        program_.order == ir::Order::kDataflow || event.agent != trace::kMainAgent || event.async;
    settled = {has_siblings ? hoist(node, settled, passed) : node, time - 1, std::ssize(ordered_)};
  }

  // Siblings are touches that run side by side, such as those of the agents of a Parallel, so none is a
  // checkpoint for another. This finds an early ancestor of `node` that still follows `base` and `passed`.
  // The siblings are likely to follow that ancestor too, so it makes a better checkpoint.
  Node hoist(Node node, const Checkpoint& base, std::span<const Node> passed) {
    const auto serves = [&](Node candidate) {
      return (base.node == ir::kNone || follows(base, candidate)) &&
             std::ranges::all_of(passed, [&](Node earlier) { return follows(earlier, candidate); });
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
  TouchIndex index_;
  std::vector<SeriesState> series_;
  std::vector<bool> follows_all_;  // by time: every earlier touch that conflicts with it happens before it
  std::map<int32_t, Checkpoint> settled_;  // by rank
  int64_t candidates_ = 0;                 // how many have been looked at
  std::vector<Pending> pending_;           // a heap
  std::vector<Node> ordered_;  // the candidates and witnesses that the touch at hand turned out to follow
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
