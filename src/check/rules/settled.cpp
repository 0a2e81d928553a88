#include "check/rules/settled.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "check/order/follows_all.h"
#include "check/order/releases.h"
#include "check/rules/clashes.h"
#include "check/rules/held_levels.h"
#include "check/rules/reachable_values.h"

namespace flowverify::check {
namespace {

constexpr int64_t kMostValuesTested = 1 << 16;  // of one epoch, for one read
constexpr size_t kWaitsRemembered = 8;

// The sign of the adds that can only help a wait, whatever their number, or 0.
int helping_sign(const Use& read) {
  if (!read.is_alike_for_all()) return 0;
  return read.waits_for(ir::Comparison::kAtLeast) ? 1 : read.waits_for(ir::Comparison::kAtMost) ? -1 : 0;
}

// Whether `test` holds for each value that the epoch can give. If `is_monotone`, its ends stand for the rest.
template <class ValueTest>
bool holds_throughout(const Epoch& epoch, const ReachableEpoch& reach, bool is_monotone,
                      const ValueTest& test) {
  if (epoch.sets || is_monotone) return test(reach.lowest) && test(reach.highest);
  // Each add that is open either raises the lowest value by its size or does not. If that gives too many
  // sums, all the multiples of their common divisor stand in.
  int64_t sums = 1;
  for (const auto& [size, count] : reach.open) sums = std::min(sums * (count + 1), kMostValuesTested + 1);
  const int64_t steps = (reach.highest - reach.lowest) / epoch.step;
  if (std::min(sums, steps) > kMostValuesTested) return false;
  const std::map<int64_t, int64_t> multiples{{epoch.step, steps}};
  const std::map<int64_t, int64_t>& adds = sums <= steps ? reach.open : multiples;
  const auto holds_from = [&](const auto& self, auto next, int64_t value) -> bool {
    if (next == adds.end()) return test(value);
    for (int64_t landed = 0; landed <= next->second; ++landed) {
      if (!self(self, std::next(next), value + landed * next->first)) return false;
    }
    return true;
  };
  return holds_from(holds_from, adds.begin(), reach.lowest);
}

class SettledTest {
 public:
  SettledTest(Orders& orders, const Counter& counter)
      : orders_(orders), counter_(counter), changes_(counter.changes()), values_(orders, counter) {
    std::ranges::copy_if(changes_, std::back_inserter(stores_), &Use::is_store);
    if (!orders.are_one()) acquired_ = versions_acquired(orders.weak(), counter);
  }

  bool run() {
    for (size_t at = 1; at < counter_.epochs.size(); ++at) {
      if (!comes_in_turn(counter_.epochs[at - 1], counter_.epochs[at])) return false;
    }
    return std::ranges::all_of(counter_.uses,
                               [&](const Use& use) { return use.changes() || is_settled(use); });
  }

 private:
  // Whether each change of an epoch lands after all those of the one before.
  bool comes_in_turn(const Epoch& earlier, const Epoch& later) {
    std::vector<Node> nodes;
    for (const Use& use : earlier.uses) {
      if (use.changes()) nodes.push_back(use.node);
    }
    FollowsAll proof(nodes, orders_.weak());
    for (const Use& change : later.uses) {
      if (!change.changes() || (!earlier.sets && proof.holds_for(change.node))) continue;
      for (const Use& use : earlier.uses) {
        if (use.changes() && !lands_before(use, earlier, change)) return false;
      }
    }
    // Which of several equal stores an exchange replaces is a choice.
    const Use& first = later.uses.front();
    const auto is_unordered = [&](Node a, Node b) { return !orders_.is_surely_visible_at_start(a, b); };
    return !earlier.sets || first.kind != Use::Kind::kSet || first.is_strict || first.is_store() ||
           std::ranges::adjacent_find(nodes, is_unordered) == nodes.end();
  }

  // A store can land after a change that only weakly follows it, unless a read of it lies between them.
  bool lands_before(const Use& change, const Epoch& epoch, const Use& later) {
    if (!change.is_store() || orders_.are_one())
      return orders_.weak().happens_before(change.node, later.node);
    if (orders_.is_surely_visible_at_start(change.node, later.node)) return true;
    return std::ranges::any_of(epoch.uses, [&](const Use& wait) {
      return wait.waits() && changes_behind(orders_.weak(), counter_, wait).landed > change.version &&
             orders_.weak().happens_before(wait.node, later.node);
    });
  }

  bool is_settled(const Use& read) {
    if (read.source->ends_idle_iteration) return false;
    const int32_t acquired = acquired_.empty() ? 0 : acquired_[&read - counter_.uses.data()];
    const bool acquires = acquired > 0 && !acquired_at(orders_.fences(), read, Reach::kDevice).empty();
    const bool takes_any_value = !read.waits() && read.is_alike_for_all();
    if (takes_any_value && !acquires) return true;

    // An update can get no store that comes after it in the run.
    if (takes_any_value && read.source->leaves(read.level))
      return acquires_as_supposed(read, acquired, &read);

    const int helping = helping_sign(read);
    const int32_t known = known_to(read);
    if (read.waits()) remember(read);
    return std::ranges::any_of(std::array{true, false}, [&](bool gives_up) {
      // The adds do not matter to a read that takes any value, so either sign will do as the one to ignore.
      const std::vector<ReachableEpoch> epochs =
          values_.of(read, known, {takes_any_value ? 1 : helping, gives_up});
      const auto is_as_supposed = [&](const ReachableEpoch& reach) {
        return goes_as_supposed(read, reach, helping != 0);
      };
      const std::span<const Use> last =
          counter_.epochs[std::ranges::max(epochs, {}, &ReachableEpoch::epoch).epoch].uses;
      return (takes_any_value || std::ranges::all_of(epochs, is_as_supposed)) &&
             (!acquires || acquires_as_supposed(read, acquired, last.data() + last.size()));
    });
  }

  // How many changes the read cannot be older than, by what the last few waits of its rank have seen.
  int32_t known_to(const Use& read) {
    int32_t known = 0;
    for (const Use* wait : recent_waits_[read.rank]) {
      const int32_t landed = changes_behind(orders_.weak(), counter_, *wait).landed;
      if (landed > known && orders_.strong().is_before_start(wait->node, read.node)) known = landed;
    }
    return known;
  }

  void remember(const Use& wait) {
    std::deque<const Use*>& waits = recent_waits_[wait.rank];
    waits.push_front(&wait);
    if (waits.size() > kWaitsRemembered) waits.pop_back();
  }

  // Within one epoch, the values before the read's gate must not satisfy it, and all the others must satisfy
  // it and be alike.
  bool goes_as_supposed(const Use& read, const ReachableEpoch& reach, bool is_monotone) const {
    const Epoch& epoch = counter_.epochs[reach.epoch];
    const bool opens_here = read.waits() && reach.epoch == read.opening && !epoch.sets;
    const int64_t sign = read.need > 0 ? 1 : -1;
    const Landed& opposing = sign > 0 ? reach.lowered : reach.raised;
    if (opens_here && opposing.least != opposing.most) return false;
    const int64_t threshold = epoch.base - sign * opposing.least + read.need;
    return holds_throughout(epoch, reach, is_monotone, [&](int64_t value) {
      const bool is_open = opens_here ? sign * (value - threshold) >= 0 : reach.epoch >= read.opening;
      return read.satisfied_by(value) == is_open && (!is_open || read.is_alike(value));
    });
  }

  // Each store that the read can get in place of the supposed release sequence must release all that that
  // does. It can get none from `end` on.
  bool acquires_as_supposed(const Use& read, int32_t version, const Use* end) {
    const auto first = std::ranges::lower_bound(stores_, version, {}, &Use::version);
    // Only a store that repeats the value of the one before can lie within the sequence.
    const bool has_repeat = first != stores_.begin() && repeats_a_set(changes_, first[-1]->version);
    if (!has_repeat && (first == stores_.end() || *first >= end)) return true;
    const std::vector<const Use*> sequence = release_sequence(changes_, version, false);
    if (sequence.empty()) return true;
    for (auto at = has_repeat ? std::ranges::upper_bound(stores_, sequence.front()) : first;
         at != stores_.end() && *at < end; ++at) {
      const Use* store = *at;
      if (orders_.weak().happens_before(read.node, store->node)) continue;
      for (const Use* change : sequence) {
        if (change < store && !releases_as_much(*store, *change, read.rank)) return false;
      }
    }
    return true;
  }

  bool releases_as_much(const Use& store, const Use& change, int32_t reader) {
    Order& strong = orders_.strong();
    const auto reach = [&](const Use& use) { return use.rank == reader ? Reach::kDevice : Reach::kSystem; };
    // A reader with a fence of device scope gets more from its own rank than from another.
    if (change.rank == reader && store.rank != reader &&
        orders_.graph().has(trace::Event::Kind::kDeviceFence))
      return false;
    const std::span<const Node> own = released_by(orders_.fences(), store, reach(store));
    const auto is_released = [&](Node node) {
      return std::ranges::any_of(own, [&](Node source) { return strong.happens_before(node, source); });
    };
    if (std::ranges::all_of(released_by(orders_.fences(), change, reach(change)), is_released)) return true;
    // A signal releases what comes before it, though it may itself land later.
    const trace::Event& signal = orders_.graph().event(change.node);
    return signal.async && store.rank == change.rank &&
           signal.queue == orders_.graph().event(store.node).queue &&
           std::ranges::all_of(strong.starts_after(change.node), is_released);
  }

  Orders& orders_;
  const Counter& counter_;
  std::vector<const Use*> changes_;
  std::vector<const Use*> stores_;
  ReachableValues values_;
  std::vector<int32_t> acquired_;                           // by use; empty if the orders are one
  std::map<int32_t, std::deque<const Use*>> recent_waits_;  // by rank, the latest first
};

bool is_settled(Orders& orders, const Counter& counter) {
  if (counter.memory.buffer == trace::kBarrierBuffer) return true;
  if (counter.is_plain) {
    if (const std::optional<Clash> clash = find_clash(orders.weak(), counter)) return is_a_fault(*clash);
    if (orders.are_one()) return true;
  }
  return SettledTest(orders, counter).run();
}

// A `wait_any` that could be ended by a value which does not last needs that counter's history in full.
class PassingValues {
 public:
  explicit PassingValues(Orders& orders) : orders_(orders), levels_(orders.weak()) {}

  void add_candidates(const Use& wait, CounterSet& unsettled) {
    for (const int64_t index : orders_.graph().traces()[wait.rank].candidates_of(*wait.source)) {
      const Counter* other = orders_.counters().find({wait.source->memory, index});
      if (other != nullptr && index != wait.source->index && !other->is_contended &&
          !unsettled.contains(other->id()) && may_pass_by(wait, *other))
        unsettled.insert(other->id());
    }
  }

 private:
  // Whether each change of the counter helps the wait, or is a `take` of the wait's own agent.
  bool can_only_help(const Use& wait, const Counter& other) {
    const EventGraph& graph = orders_.graph();
    const int helping = helping_sign(wait);
    const trace::AgentId agent = graph.event(wait.node).agent;
    const auto [known, fresh] = only_helping_.try_emplace({&other, helping, wait.rank, agent});
    if (!fresh) return known->second;
    return known->second = std::ranges::all_of(other.uses, [&](const Use& use) {
             return !use.changes() || (use.kind == Use::Kind::kAdd && use.value * helping > 0) ||
                    (use.rank == wait.rank && graph.event(use.node).agent == agent && use.source->take);
           });
  }

  bool may_pass_by(const Use& wait, const Counter& other) {
    if (can_only_help(wait, other) || wait.satisfied_by(levels_.without(&other, {&wait.node, 1})))
      return false;
    Use read = wait;
    read.version = static_cast<int32_t>(std::ranges::count_if(
        other.uses, [&](const Use& use) { return use.changes() && use.node < wait.node; }));
    const auto fails = [&](int64_t value) { return !wait.satisfied_by(value); };
    return std::ranges::any_of(ReachableValues(orders_, other).of(read, 0, {}),
                               [&](const ReachableEpoch& reach) {
                                 return !holds_throughout(other.epochs[reach.epoch], reach, false, fails);
                               });
  }

  Orders& orders_;
  HeldLevels levels_;
  std::map<std::tuple<const Counter*, int, int32_t, trace::AgentId>, bool> only_helping_;
};

}  // namespace

CounterSet unsettled_counters(Orders& orders) {
  CounterSet unsettled;
  PassingValues passing(orders);
  for (const Counter& counter : orders.counters()) {
    if (!counter.is_contended && !is_settled(orders, counter)) unsettled.insert(counter.id());
    for (const Use& use : counter.uses) {
      if (use.waits() && use.source->any) passing.add_candidates(use, unsettled);
    }
  }
  return unsettled;
}

}  // namespace flowverify::check
