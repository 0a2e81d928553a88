#include "report/simulated_time.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "trace/trace.h"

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
      switch (phase) {
        case Phase::kLeavesPipe: leave_pipe(at, time); break;
        case Phase::kFinished: finish(at, time); break;
        case Phase::kReady: begin(at, time); break;
      }
    }
    return std::move(schedule_);
  }

 private:
  // What falls due at the same time is done in this order.
  enum class Phase : uint8_t { kLeavesPipe, kFinished, kReady };
  using Appointment = std::tuple<double, Phase, EventRef>;

  struct Node {
    int32_t unmet = 0;  // how many of its dependencies have yet to finish
    std::vector<int32_t> dependents;
    const CounterUse* use = nullptr;
    const CounterUse* change = nullptr;  // an atomic may first wait for its counter, and then change it
  };
  using Pipe = std::queue<EventRef>;  // the event that holds it, and then those that are ready for it
  struct Link {
    double free_at = 0;
    EventRef last_user;
  };
  struct Rank {
    std::vector<Node> nodes;
    std::map<std::pair<int32_t, ir::Pipe>, Pipe> pipes;  // each agent has its own
    Link outgoing;                                       // for the puts of all its agents
    Link incoming;                                       // for their gets
  };
  struct Counter {
    int64_t value = 0;
    std::multimap<int64_t, EventRef> waits;  // by the value that they need
    // The signals that have released no wait yet, with their amounts, and the sum of those that have.
    std::deque<std::pair<EventRef, int64_t>> unclaimed;
    int64_t claimed = 0;
    // Several ranks wait on the counter of a barrier, and its last signal releases them all.
    bool is_barrier = false;
    std::optional<EventRef> last_signal;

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
    for (const CounterUse& use : timeline.counter_uses) {
      Node& node = nodes[use.event];
      if (node.use == nullptr) node.use = &use;
      if (!is_wait(use)) node.change = &use;
      if (use.buffer == trace::kBarrierBuffer) counter_of(use).is_barrier = true;
    }
  }

  const Event& event_of(EventRef at) const { return stage_.timelines[at.rank].events[at.event]; }
  Slot& slot_of(EventRef at) { return schedule_.slots[at.rank][at.event]; }
  Node& node_of(EventRef at) { return ranks_[at.rank].nodes[at.event]; }
  Pipe& pipe_of(EventRef at) { return ranks_[at.rank].pipes[{event_of(at).agent, slot_of(at).pipe}]; }
  Counter& counter_of(const CounterUse& use) {
    return counters_[{use.owner, use.buffer, use.instance, use.index}];
  }
  static bool is_wait(const CounterUse& use) { return use.kind >= CounterUse::Kind::kWait; }

  void begin(EventRef at, double now) {
    const Event& event = event_of(at);
    const CounterUse* use = node_of(at).use;
    slot_of(at).ready = now;
    if (use != nullptr && is_wait(*use)) {
      Counter& counter = counter_of(*use);
      counter.waits.emplace(use->value, at);
      release_waits(counter, now, std::nullopt);
    } else if (event.kind == Event::Kind::kJoin || event.kind == Event::Kind::kWait) {
      pass_at_once(at, now);
    } else {
      queue_for_pipe(at, now);
    }
  }

  void pass_at_once(EventRef at, double now) {
    Slot& slot = slot_of(at);
    slot.start = slot.end = now;
    agenda_.emplace(now, Phase::kFinished, at);
  }

  void queue_for_pipe(EventRef at, double now) {
    const results::Operation* operation = operation_of(stage_, event_of(at).statement);
    slot_of(at).pipe = operation == nullptr ? ir::Pipe::kScalar : operation->pipe;
    Pipe& pipe = pipe_of(at);
    pipe.push(at);
    if (pipe.size() == 1) take_pipe(at, now);
  }

  void leave_pipe(EventRef at, double now) {
    Pipe& pipe = pipe_of(at);
    pipe.pop();
    if (pipe.empty()) return;
    if (Slot& next = slot_of(pipe.front()); now > next.ready) next.cause = at;
    take_pipe(pipe.front(), now);
  }

  void take_pipe(EventRef at, double now) {
    const Event& event = event_of(at);
    const results::Operation* operation = operation_of(stage_, event.statement);
    Slot& slot = slot_of(at);
    const bool recorded = operation != nullptr && operation->cycles > 0;
    const double busy = recorded ? operation->cycles : cycles_by_size(event, slot.pipe);
    const bool uses_link =
        (event.kind == Event::Kind::kPut || event.kind == Event::Kind::kGet) && event.peer != at.rank;
    slot.start = now;
    const double leaves_link = uses_link ? take_link(at) : now;
    slot.end = std::max(slot.start + busy, leaves_link);
    agenda_.emplace(slot.end, Phase::kLeavesPipe, at);
    agenda_.emplace(slot.end + latency_of(at), Phase::kFinished, at);
  }

  // Puts off the start of a transfer until its rank's link is free, and returns when its last byte is sent.
  double take_link(EventRef at) {
    const Event& event = event_of(at);
    Link& link = event.kind == Event::Kind::kGet ? ranks_[at.rank].incoming : ranks_[at.rank].outgoing;
    Slot& slot = slot_of(at);
    if (link.free_at > slot.start) {
      slot.start = link.free_at;
      slot.cause = link.last_user;
    }
    link = {slot.start + event.bytes / model_.link_bytes_per_cycle(), at};
    return link.free_at;
  }

  // The time from when an event leaves its pipe until it lands. The owner of a barrier's counter is no nearer
  // to the other ranks than they are to it, so its own signal takes as long as theirs.
  double latency_of(EventRef at) {
    const Event& event = event_of(at);
    const CounterUse* use = node_of(at).use;
    const bool enters_barrier = use != nullptr && counter_of(*use).is_barrier;
    if (event.kind == Event::Kind::kLocal || (event.peer == at.rank && !enters_barrier)) return 0;
    return model_.link_latency_cycles() * (event.kind == Event::Kind::kGet ? 2 : 1);
  }

  double cycles_by_size(const Event& event, ir::Pipe pipe) const {
    return model_.startup_cycles + (event.work > 0
                                        ? event.work / model_.multiply_adds_per_cycle
                                        : event.bytes / model_.bytes_per_cycle[static_cast<size_t>(pipe)]);
  }

  void finish(EventRef at, double now) {
    slot_of(at).finish = now;
    const Node& node = node_of(at);
    if (node.change != nullptr) change_counter(at, *node.change, now);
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
    counter.last_signal = by;
    if (use.value != 0 && !counter.is_barrier) counter.unclaimed.emplace_back(by, use.value);
    release_waits(counter, now, by);
  }

  void release_waits(Counter& counter, double now, std::optional<EventRef> by) {
    while (!counter.waits.empty() && counter.waits.begin()->first <= counter.value) {
      const auto [needed, wait] = *counter.waits.begin();
      counter.waits.erase(counter.waits.begin());
      if (counter.is_barrier && counter.last_signal)
        schedule_.releases.push_back({*counter.last_signal, wait});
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
