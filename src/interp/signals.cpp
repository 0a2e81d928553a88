// Signals, waits and barriers.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/atomics.h"

namespace flowverify::interp {
namespace {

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
EventId send_signal(Rank& rank, const Storage& counters, CounterUse use, int32_t peer, int32_t queue,
                    EventId after) {
  rank.recorder.spend(1);
  const bool async = counters.id.buffer != trace::kBarrierBuffer;
  const InFlight& in_flight = rank.past->in_flight;
  use.event = rank.recorder.add(
      {.kind = Event::Kind::kSignal, .async = async, .lands = true, .peer = peer, .queue = queue},
      std::array{after, in_flight.fence_before(peer), in_flight.last_on_queue(peer, queue)});
  use.memory = {counters.id.buffer, counters.id.instance, peer};
  rank.recorder.use(use);
  if (use.leaves(0) && rank.server.is_steered(use.counter())) {
    rank.errands.send_signal(queue, *rank.past);
  } else {
    rank.outbox.signal(peer, counters, use.index, use.value, use.kind == CounterUse::Kind::kSet);
  }
  return use.event;
}

bool has_steered(const Rank& rank, const Storage& counters, std::span<const int64_t> indices) {
  return std::ranges::any_of(indices, [&](int64_t index) {
    return rank.server.is_steered({counters.id, index});
  });
}

// Whether the agent can wait by itself, looking at its rank's counters. That saves a round.
bool is_plain(const ir::Wait& wait) {
  return (wait.comparison == ir::Comparison::kAtLeast || wait.comparison == ir::Comparison::kEqual) &&
         !wait.take && !wait.any && wait.result == ir::kNone;
}

void record_wait(Rank& rank, Work& work, int64_t index) {
  Work::Waiting& waiting = *work.waiting;
  CounterUse use = waiting.use;
  use.event = rank.recorder.add({.kind = Event::Kind::kWait}, work.after);
  use.index = index;
  const CounterState& counter = waiting.counters->counters[index];
  use.seen = counter.value;
  if (use.memory.buffer != trace::kBarrierBuffer) use.version = counter.version;
  note_use(rank, rank.recorder.use(use));
  waiting.reached.push_back(use.event);
}

EventId end_of_waiting(Rank& rank, const Work& work) {
  return rank.recorder.join(work.waiting->reached.empty() ? work.after : work.waiting->reached);
}

// Waits see the zero only from the next round on, as they would a signal. So whenever a counter orders one
// agent after another, a round has ended between them, and all that the first had sent has left the outbox.
void zero_counter(Rank& rank, Storage& counters, int64_t index) {
  CounterState& counter = counters.counters[index];
  const bool was_zero = counter.value == 0;
  rank.server.change(counters, index, 0);
  if (was_zero) return;
  counter.zeroed_in = rank.recorder.round();
  rank.needs_another_round = true;
}

Progress keep_waiting(Rank& rank, Work& work) {
  Work::Waiting& waiting = *work.waiting;
  waiting.only_for_a_change = !rank.recorder.follows_unlanded_signal(work.after);
  if (!waiting.only_for_a_change) return kBlocked;
  std::erase_if(waiting.indices, [&](int64_t index) {
    const CounterState& counter = waiting.counters->counters[index];
    if (!holds(counter.value, waiting.use.comparison, waiting.use.value)) return false;
    if (counter.zeroed_in == rank.recorder.round()) return waiting.only_for_a_change = false;
    record_wait(rank, work, index);
    if (waiting.use.reset) zero_counter(rank, *waiting.counters, index);
    return true;
  });
  if (!waiting.indices.empty()) return kBlocked;
  note_release(rank);
  return end_of_waiting(rank, work);
}

}  // namespace

int64_t counter_value(Rank& rank, ir::ExprId expr) {
  const int64_t value = rank.evaluator.value(expr);
  if (value >= -kMaxCounterValue && value <= kMaxCounterValue) return value;
  rank.recorder.halt(FindingKind::kBadScalar,
                     fmt::format("{} overflows a counter, which holds up to 2^40", value));
}

void note_use(Rank& rank, int32_t position) {
  const CounterUse& use = rank.recorder.trace().counter_uses[position];
  if (use.changed()) return rank.thread->had_effect();
  if (rank.facts.can_spin) rank.thread->reads.push_back(position);
}

Progress perform(Rank& rank, Work& work, const ir::Signal& signal) {
  const int32_t group = rank.program.buffers[signal.counters.buffer].group;
  const Place place = rank.evaluator.place(signal.counters);
  CounterUse use{.kind = signal.set ? CounterUse::Kind::kSet : CounterUse::Kind::kAdd,
                 .ordering = signal.ordering,
                 .value = counter_value(rank, signal.value)};
  std::vector<int32_t> peers;
  if (signal.peer == ir::kNone) {
    peers = rank.evaluator.part(group);
  } else if (const auto peer = rank.evaluator.peer(group, signal.peer)) {
    peers = {*peer};
  }

  const int32_t queue = queue_of(rank, signal.queue);
  if (std::ranges::any_of(peers,
                          [&](int32_t peer) { return rank.errands.holds_back(*rank.past, peer, queue); }))
    return kBlocked;

  use.name = rank.thread->take_name();
  const EventId started = rank.recorder.join(work.after);
  std::vector<EventId> landed;
  for (const int64_t index : indices_of(rank, place)) {
    use.index = index;
    for (const int32_t peer : peers) {
      const EventId event = send_signal(rank, *place.storage, use, peer, queue, started);
      if (rank.program.order == ir::Order::kSequential) {
        rank.past->in_flight.add_put_or_signal(event, peer, queue);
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
                       .kind = CounterUse::Kind::kWait,
                       .comparison = wait.comparison,
                       .reset = wait.reset,
                       .take = wait.take,
                       .any = wait.any,
                       .ordering = wait.ordering,
                       .value = counter_value(rank, wait.value)};
  work.waiting = Work::Waiting{.counters = place.storage, .use = use, .indices = indices_of(rank, place)};
}

Progress perform(Rank& rank, Work& work, const ir::Wait& wait) {
  if (rank.thread->errand != nullptr) return wait_by_errand(rank, work, wait);
  if (!work.waiting) {
    start_waiting(rank, work, wait);
    if (!is_plain(wait) || has_steered(rank, *work.waiting->counters, work.waiting->indices))
      return wait_by_errand(rank, work, wait);
    work.waiting->use.name = rank.thread->take_name();
  }
  return keep_waiting(rank, work);
}

// The first rank of the part counts the arrivals, and then gives the others' copies of the counter the same
// value. The trace shows only that they all wait for its counter.
Progress perform(Rank& rank, Work& work, const ir::Barrier& barrier) {
  const std::vector<int32_t>& part = rank.evaluator.part(barrier.group);
  Storage& counters = rank.variables.window(trace::kBarrierBuffer, barrier.group);
  int64_t& index = rank.barriers[barrier.group];
  if (!work.waiting) {
    if (rank.errands.holds_back_quiet(*rank.past)) return kBlocked;
    work.after = {system_fence(rank, std::array{rank.past->in_flight.quiet(work.after, rank.recorder)})};
    send_signal(rank, counters, {.index = index, .value = 1}, part.front(), ir::kNone, work.after[0]);
    work.waiting = Work::Waiting{.counters = &counters,
                                 .use = {.memory = {trace::kBarrierBuffer, barrier.group, part.front()},
                                         .kind = CounterUse::Kind::kWait,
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
  return system_fence(rank, std::array{*progress});
}

EventId describe_waiting(Rank& rank, Work& work) {
  for (const int64_t index : work.waiting->indices) record_wait(rank, work, index);
  return end_of_waiting(rank, work);
}

Progress clear_counters(Rank& rank, Work& work, const Place& place) {
  if (rank.recorder.follows_unlanded_signal(work.after)) return kBlocked;
  const std::vector<int64_t> indices = indices_of(rank, place);
  CounterUse use{.memory = place.storage->id, .kind = CounterUse::Kind::kSet};
  if (has_steered(rank, *place.storage, indices)) {
    std::vector<Request> requests;
    for (const int64_t index : indices) requests.emplace_back(Request{.use = use}).use.index = index;
    start_errand(rank, work, Event::Kind::kLocal, std::move(requests));
    return kBlocked;
  }
  use.name = rank.thread->take_name();
  std::vector<EventId> cleared;
  for (const int64_t index : indices) {
    use.index = index;
    use.version = place.storage->counters[index].version;
    zero_counter(rank, *place.storage, index);
    use.event = cleared.emplace_back(rank.recorder.add({.kind = Event::Kind::kLocal}, work.after));
    rank.recorder.use(use);
  }
  return rank.recorder.join(cleared.empty() ? work.after : cleared);
}

}  // namespace flowverify::interp
