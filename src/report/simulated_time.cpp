#include "report/simulated_time.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

namespace flowverify::report {
namespace {

using Event = results::Timeline::Event;
using CounterUse = results::Timeline::CounterUse;

int64_t wrapping_add(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }

class Scheduler {
 public:
  Scheduler(const results::Stage& stage, const CostModel& model) : stage_(stage), model_(model) {
    for (int32_t rank = 0; rank < stage.timelines.size(); ++rank) add_rank(rank);
  }

  Schedule run() && {
    while (!agenda_.empty()) {
      const auto [time, phase, at] = agenda_.top();
      agenda_.pop();
      if (phase == Phase::kReady) {
        begin(at, time);
      } else {
        finish(at, time);
      }
    }
    return std::move(schedule_);
  }

 private:
  enum class Phase : uint8_t { kFinished, kReady };
  using Appointment = std::tuple<double, Phase, EventRef>;

  struct Node {
    int32_t unmet = 0;
    std::vector<int32_t> dependents;
    const CounterUse* use = nullptr;
  };
  struct Rank {
    std::vector<Node> nodes;
    std::array<EventRef, kPipeNames.size()> last_on_pipe;
  };
  struct Counter {
    int64_t value = 0;
    std::multimap<int64_t, EventRef> waits;  // by the value that they need
    std::deque<std::pair<EventRef, int64_t>>
        unclaimed;  // signals that have released no wait yet, and their amounts
    int64_t claimed = 0;

    void zero() {
      value = claimed = 0;
      unclaimed.clear();
    }
  };

  void add_rank(int32_t rank) {
    const results::Timeline& timeline = stage_.timelines[rank];
    std::vector<Node>& nodes = ranks_.emplace_back().nodes;
    nodes.resize(timeline.events.size());
    schedule_.slots.emplace_back(nodes.size());
    for (int32_t id = 0, edge = 0; id < nodes.size(); ++id) {
      nodes[id].unmet = timeline.events[id].after_end - edge;
      for (; edge < timeline.events[id].after_end; ++edge)
        nodes[timeline.after[edge]].dependents.push_back(id);
      if (nodes[id].unmet == 0) agenda_.emplace(0, Phase::kReady, EventRef{rank, id});
    }
    for (const CounterUse& use : timeline.counter_uses) nodes[use.event].use = &use;
  }

  Slot& slot_of(EventRef at) { return schedule_.slots[at.rank][at.event]; }
  Node& node_of(EventRef at) { return ranks_[at.rank].nodes[at.event]; }
  Counter& counter_of(const CounterUse& use) {
    return counters_[{use.owner, use.buffer, use.instance, use.index}];
  }
  static bool is_wait(const CounterUse& use) { return use.kind >= CounterUse::Kind::kWait; }

  void begin(EventRef at, double now) {
    const Event& event = stage_.timelines[at.rank].events[at.event];
    const CounterUse* use = node_of(at).use;
    slot_of(at).ready = now;
    if (use != nullptr && is_wait(*use)) {
      Counter& counter = counter_of(*use);
      counter.waits.emplace(use->value, at);
      release_waits(counter, now, std::nullopt);
    } else if (event.kind == Event::Kind::kJoin || event.kind == Event::Kind::kWait) {
      pass_at_once(at, now);
    } else {
      occupy_pipe(at, event);
    }
  }

  void pass_at_once(EventRef at, double now) {
    Slot& slot = slot_of(at);
    slot.start = slot.end = now;
    agenda_.emplace(now, Phase::kFinished, at);
  }

  void occupy_pipe(EventRef at, const Event& event) {
    const results::Operation* operation = operation_of(stage_, event.statement);
    Slot& slot = slot_of(at);
    slot.pipe = operation == nullptr ? ir::Pipe::kScalar : operation->pipe;
    slot.start = slot.ready;
    const EventRef previous = std::exchange(ranks_[at.rank].last_on_pipe[static_cast<size_t>(slot.pipe)], at);
    if (previous.event != ir::kNone && slot_of(previous).end > slot.ready) {
      slot.start = slot_of(previous).end;
      slot.cause = previous;
    }

    const bool recorded = operation != nullptr && operation->cycles > 0;
    double busy = recorded ? operation->cycles : cycles_by_size(event, slot.pipe);
    double flight = 0;
    if (event.kind != Event::Kind::kLocal && event.peer != at.rank) {
      busy = std::max(busy, event.bytes / model_.link_bytes_per_cycle());
      flight = model_.link_latency_cycles() * (event.kind == Event::Kind::kGet ? 2 : 1);
    }
    slot.end = slot.start + busy;
    agenda_.emplace(slot.end + flight, Phase::kFinished, at);
  }

  double cycles_by_size(const Event& event, ir::Pipe pipe) const {
    return model_.startup_cycles + (event.work > 0
                                        ? event.work / model_.multiply_adds_per_cycle
                                        : event.bytes / model_.bytes_per_cycle[static_cast<size_t>(pipe)]);
  }

  void finish(EventRef at, double now) {
    slot_of(at).finish = now;
    const Node& node = node_of(at);
    if (node.use != nullptr && !is_wait(*node.use)) change_counter(at, *node.use, now);
    for (const int32_t id : node.dependents) {
      const EventRef dependent{at.rank, id};
      if (--node_of(dependent).unmet > 0) continue;
      slot_of(dependent).cause = at;
      agenda_.emplace(now, Phase::kReady, dependent);
    }
  }

  void change_counter(EventRef by, const CounterUse& use, double now) {
    Counter& counter = counter_of(use);
    if (use.kind == CounterUse::Kind::kSet) counter.zero();
    counter.value = wrapping_add(counter.value, use.value);
    if (use.value != 0) counter.unclaimed.emplace_back(by, use.value);
    release_waits(counter, now, by);
  }

  void release_waits(Counter& counter, double now, std::optional<EventRef> by) {
    while (!counter.waits.empty() && counter.waits.begin()->first <= counter.value) {
      const auto [needed, wait] = *counter.waits.begin();
      counter.waits.erase(counter.waits.begin());
      for (; counter.claimed < needed && !counter.unclaimed.empty(); counter.unclaimed.pop_front()) {
        schedule_.releases.push_back({counter.unclaimed.front().first, wait});
        counter.claimed = wrapping_add(counter.claimed, counter.unclaimed.front().second);
      }
      if (node_of(wait).use->kind == CounterUse::Kind::kWaitAndReset) counter.zero();
      if (by) slot_of(wait).cause = *by;
      pass_at_once(wait, now);
    }
  }

  const results::Stage& stage_;
  const CostModel& model_;
  Schedule schedule_;
  std::vector<Rank> ranks_;
  std::map<std::tuple<int32_t, int32_t, int32_t, int64_t>, Counter> counters_;
  std::priority_queue<Appointment, std::vector<Appointment>, std::greater<>> agenda_;
};

}  // namespace

Schedule schedule_stage(const results::Stage& stage, const CostModel& model) {
  return Scheduler(stage, model).run();
}

const results::Stage* timed_stage(const results::Case& owner) {
  const results::Stage* chosen = nullptr;
  for (const results::Stage& stage : owner.stages) {
    const results::Stage& ran = stage_that_ran(owner, stage);
    if (ran.timelines.empty()) continue;
    chosen = &ran;
    if (stage.name == owner.first_bad_stage) break;
  }
  return chosen;
}

}  // namespace flowverify::report
