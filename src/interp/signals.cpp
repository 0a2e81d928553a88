// Signals, waits and barriers.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/rank.h"

namespace flowverify::interp {
namespace {

// Leaves room for the analysis to sum the signals of a whole run.
constexpr int64_t kMaxCounterValue = int64_t{1} << 40;

int64_t counter_value(Rank& rank, ir::ExprId expr) {
  const int64_t value = rank.evaluator.value(expr);
  if (value >= -kMaxCounterValue && value <= kMaxCounterValue) return value;
  rank.recorder.halt(FindingKind::kBadScalar,
                     fmt::format("{} overflows a counter, which holds up to 2^40", value));
}

std::vector<int64_t> indices_of(Rank& rank, const Place& place) {
  std::vector<int64_t> indices;
  if (place.empty) return indices;
  rank.recorder.spend(place.inside.shape.product());
  for_each_stretch(place.inside, [&](int64_t first, int64_t length) {
    for (int64_t index = first; index < first + length; ++index) indices.push_back(index);
  });
  return indices;
}

// Sends a signal to one peer, and records it. The `event` and `memory` of `use` are filled in here.
EventId send_signal(Rank& rank, const Storage& counters, CounterUse use, int32_t peer, EventId after) {
  rank.recorder.spend(1);
  rank.outbox.signal(peer, counters, use.index, use.value, use.kind == CounterUse::Kind::kSet);
  const bool async = counters.id.buffer != trace::kBarrierBuffer;
  use.event = rank.recorder.add({.kind = Event::Kind::kSignal, .async = async, .peer = peer},
                                std::array{after, rank.past->in_flight.fence_before(peer)});
  use.memory = {counters.id.buffer, counters.id.instance, peer};
  rank.recorder.use(use);
  return use.event;
}

void record_wait(Rank& rank, Work& work, int64_t index) {
  Work::Waiting& waiting = *work.waiting;
  CounterUse use = waiting.use;
  use.event = rank.recorder.add({.kind = Event::Kind::kWait}, work.after);
  use.index = index;
  use.seen = waiting.counters->counters[index].value;
  rank.recorder.use(use);
  waiting.reached.push_back(use.event);
}

EventId end_of_waiting(Rank& rank, const Work& work) {
  return rank.recorder.join(work.waiting->reached.empty() ? work.after : work.waiting->reached);
}

// Waits see the zero only from the next round on, as they would a signal. So whenever a counter orders one
// agent after another, a round has ended between them, and all that the first had sent has left the outbox.
void zero_counter(Rank& rank, Storage& counters, int64_t index) {
  CounterState& counter = counters.counters[index];
  if (counter.value == 0) return;
  counter = {.zeroed_in = rank.recorder.round()};
  rank.sleepers.changed(counters, index, 0);
  rank.needs_another_round = true;
}

Progress keep_waiting(Rank& rank, Work& work) {
  Work::Waiting& waiting = *work.waiting;
  waiting.only_for_a_change = !rank.recorder.follows_unlanded_signal(work.after);
  if (!waiting.only_for_a_change) return kBlocked;
  const bool exact = waiting.use.kind == CounterUse::Kind::kWaitEqual;
  std::erase_if(waiting.indices, [&](int64_t index) {
    const CounterState& counter = waiting.counters->counters[index];
    if (exact ? counter.value != waiting.use.value : counter.value < waiting.use.value) return false;
    if (counter.zeroed_in == rank.recorder.round()) return waiting.only_for_a_change = false;
    record_wait(rank, work, index);
    if (waiting.use.reset) zero_counter(rank, *waiting.counters, index);
    return true;
  });
  if (!waiting.indices.empty()) return kBlocked;
  // The agent that released this one may have started a get in the last round. Its data lands only as this
  // round ends, and this agent must not use the storage before then.
  rank.past->lands_by = std::max(rank.past->lands_by, rank.recorder.round() + 1);
  return end_of_waiting(rank, work);
}

}  // namespace

Progress perform(Rank& rank, Work& work, const ir::Signal& signal) {
  const int32_t group = rank.program.buffers[signal.counters.buffer].group;
  const Place place = rank.evaluator.place(signal.counters);
  CounterUse use{.kind = signal.set ? CounterUse::Kind::kSet : CounterUse::Kind::kAdd,
                 .value = counter_value(rank, signal.value)};
  std::vector<int32_t> peers;
  if (signal.peer == ir::kNone) {
    peers = rank.evaluator.part(group);
  } else if (const auto peer = rank.evaluator.peer(group, signal.peer)) {
    peers = {*peer};
  }

  const EventId started = rank.recorder.join(work.after);
  std::vector<EventId> landed;
  for (const int64_t index : indices_of(rank, place)) {
    use.index = index;
    for (const int32_t peer : peers) {
      const EventId event = send_signal(rank, *place.storage, use, peer, started);
      if (rank.program.order == ir::Order::kSequential) {
        rank.past->in_flight.add_put_or_signal(event, peer);
      } else {
        landed.push_back(event);
      }
    }
  }
  return landed.empty() ? issue_event(rank, started) : rank.recorder.join(landed);
}

void start_waiting(Rank& rank, Work& work, const ir::Wait& wait) {
  const Place place = rank.evaluator.place(wait.counters);
  const CounterUse use{.memory = place.storage->id,
                       .kind = wait.comparison == ir::Comparison::kEqual ? CounterUse::Kind::kWaitEqual
                                                                         : CounterUse::Kind::kWaitAtLeast,
                       .reset = wait.reset,
                       .value = counter_value(rank, wait.value)};
  work.waiting = Work::Waiting{.counters = place.storage, .use = use, .indices = indices_of(rank, place)};
}

Progress perform(Rank& rank, Work& work, const ir::Wait& wait) {
  if (!work.waiting) start_waiting(rank, work, wait);
  return keep_waiting(rank, work);
}

// The first rank of the part counts the arrivals, and then gives the others' copies of the counter the same
// value. The trace shows only that they all wait for its counter.
Progress perform(Rank& rank, Work& work, const ir::Barrier& barrier) {
  const std::vector<int32_t>& part = rank.evaluator.part(barrier.group);
  Storage& counters = rank.variables.window(trace::kBarrierBuffer, barrier.group);
  int64_t& index = rank.barriers[barrier.group];
  if (!work.waiting) {
    work.after = {rank.past->in_flight.quiet(work.after, rank.recorder)};
    send_signal(rank, counters, {.index = index, .value = 1}, part.front(), work.after[0]);
    work.waiting = Work::Waiting{.counters = &counters,
                                 .use = {.memory = {trace::kBarrierBuffer, barrier.group, part.front()},
                                         .kind = CounterUse::Kind::kWaitAtLeast,
                                         .value = std::ssize(part)},
                                 .indices = {index}};
  }
  const Progress progress = keep_waiting(rank, work);
  if (!progress) return kBlocked;
  if (rank.number == part.front()) {
    for (const int32_t peer : std::span(part).subspan(1))
      rank.outbox.signal(peer, counters, index, std::ssize(part), true);
  }
  counters.counters.erase(index++);
  return progress;
}

EventId describe_waiting(Rank& rank, Work& work) {
  for (const int64_t index : work.waiting->indices) record_wait(rank, work, index);
  return end_of_waiting(rank, work);
}

Progress clear_counters(Rank& rank, Work& work, const Place& place) {
  if (rank.recorder.follows_unlanded_signal(work.after)) return kBlocked;
  std::vector<EventId> cleared;
  for (const int64_t index : indices_of(rank, place)) {
    zero_counter(rank, *place.storage, index);
    cleared.push_back(rank.recorder.add({.kind = Event::Kind::kLocal}, work.after));
    rank.recorder.use({.event = cleared.back(),
                       .memory = place.storage->id,
                       .index = index,
                       .kind = CounterUse::Kind::kSet});
  }
  return rank.recorder.join(cleared.empty() ? work.after : cleared);
}

}  // namespace flowverify::interp
