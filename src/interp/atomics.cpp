#include "interp/atomics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/thread_order.h"
#include "interp/word_atomics.h"

namespace flowverify::interp {
namespace {

const CounterUse& use_at(const Rank& rank, int32_t position) {
  return rank.recorder.trace().counter_uses[position];
}

// Gives the scalar the value that the errand's one request read.
void keep_value(Rank& rank, ir::ScalarId scalar, const Errand& errand) {
  if (scalar == ir::kNone) return;
  if (errand.uses.empty()) return rank.variables.assign(scalar, 0);
  const int32_t position = errand.uses.front();
  const int64_t seen = use_at(rank, position).seen;
  rank.variables.assign(scalar, seen, Term::value_of(std::make_shared<Reading>(Reading{position, seen})));
}

void keep_position(Rank& rank, ir::ScalarId scalar, const Errand& errand) {
  if (scalar == ir::kNone) return;
  if (errand.uses.empty()) return rank.variables.assign(scalar, 0);
  const std::vector<int64_t>& candidates = errand.requests.front().candidates;
  rank.variables.assign(
      scalar, std::ranges::find(candidates, use_at(rank, errand.uses.front()).index) - candidates.begin());
}

int32_t word_bytes_of(const Rank& rank, const CounterUse& use) {
  const ir::Action& action =
      rank.program.statements[rank.recorder.trace().events[use.event].statement].action;
  const auto* atomic = std::get_if<ir::Atomic>(&action);
  return atomic != nullptr && atomic->word ? atomic->word->bytes : 0;
}

void require_one_counter(Rank& rank, int64_t count) {
  if (count > 1)
    rank.recorder.halt(FindingKind::kOutOfBounds,
                       fmt::format("{} counters are named, where one is needed", count));
}

int64_t word_value(Rank& rank, ir::ExprId expr) {
  const int64_t value = rank.evaluator.value(expr);
  if (value >= -kMaxCounterValue && value <= kMaxCounterValue) return value;
  rank.recorder.halt(
      FindingKind::kUnsupported,
      fmt::format("an atomic has the operand {}, and only those up to 2^40 are modelled", value));
}

std::vector<Request> requests_of(Rank& rank, const ir::Atomic& atomic, int32_t peer) {
  const Place place = rank.evaluator.place(atomic.counter);
  require_one_counter(rank, place.shape.product());
  const Request request = request_for(
      rank, atomic, {{place.storage->id.buffer, place.storage->id.instance, peer}, place.inside.first});
  return place.empty ? std::vector<Request>() : std::vector{request};
}

}  // namespace

Request request_for(Rank& rank, const ir::Atomic& atomic, const CounterId& counter) {
  using enum CounterUse::Kind;
  constexpr std::array kKinds{kLoad, kSet, kFetchAdd, kExchange, kCompareExchange};  // by ir::Atomic::Kind
  const auto operand = [&](ir::ExprId expr) {
    return expr == ir::kNone ? 0 : (atomic.word ? word_value : counter_value)(rank, expr);
  };
  CounterUse use{.memory = counter.memory,
                 .index = counter.index,
                 .kind = kKinds[static_cast<size_t>(atomic.kind)],
                 .ordering = atomic.ordering,
                 .value = operand(atomic.value),
                 .expected = operand(atomic.expected)};
  // One that always changes its counter does so in every iteration, so it cannot be skipped.
  const bool always_changes = use.kind == kSet || (use.kind == kFetchAdd && use.value != 0);
  return {.use = use, .spin = always_changes ? trace::Formula() : rank.thread->spin};
}

void start_errand(Rank& rank, const Work& work, Event::Kind kind, std::vector<Request> requests) {
  Thread& thread = *rank.thread;
  const uint64_t name = thread.take_name();
  // Two requests for one word are two threads' reads of it.
  for (Request& request : requests)
    request.use.name = request.word_bytes > 0 ? name + (&request - requests.data()) : name;
  rank.recorder.spend(std::ssize(requests));
  const bool is_fenced = (kind == Event::Kind::kAtomic || kind == Event::Kind::kSignal) && !requests.empty();
  thread.errand = std::make_shared<Errand>(Errand{
      .kind = kind,
      .agent = rank.recorder.agent(),
      .moment = work.moment,
      .after = work.after,
      .fence = is_fenced ? rank.past->in_flight.fence_before(requests.front().use.memory.owner) : ir::kNone,
      .requests = std::move(requests)});
  rank.errands.send(thread.errand);
}

Progress finish_errand(Rank& rank) {
  if (rank.thread->errand->replies_due > 0) return kBlocked;
  const std::shared_ptr<Errand> errand = std::exchange(rank.thread->errand, nullptr);
  std::vector<EventId> events;
  for (const int32_t position : errand->uses) {
    events.push_back(use_at(rank, position).event);
    note_use(rank, position);
  }
  note_release(rank);
  return rank.recorder.join(events.empty() ? errand->after : events);
}

Progress perform(Rank& rank, Work& work, const ir::Atomic& atomic) {
  if (rank.thread->errand == nullptr && atomic.word) {
    start_on_word(rank, work, atomic);
  } else if (rank.thread->errand == nullptr) {
    const auto peer = rank.evaluator.peer(rank.program.buffers[atomic.counter.buffer].group, atomic.peer);
    if (peer && atomic.writes() && rank.errands.holds_back(*rank.past, *peer, ir::kNone)) return kBlocked;
    start_errand(rank, work, Event::Kind::kAtomic,
                 peer ? requests_of(rank, atomic, *peer) : std::vector<Request>());
  }
  const std::shared_ptr<Errand> errand = rank.thread->errand;
  const Progress progress = finish_errand(rank);
  if (!progress) return kBlocked;
  keep_value(rank, atomic.result, *errand);
  return atomic.word ? finish_on_word(rank, atomic, *errand) : progress;
}

bool look_at_counter(Rank& rank, Moment moment, const ir::Atomic& atomic) {
  const ir::Action load = ir::Atomic{
      .counter = atomic.counter, .peer = atomic.peer, .ordering = atomic.ordering, .word = atomic.word};
  Work work{.moment = moment,
            .after = rank.facts.has_threads ? start_on_threads(rank, load) : rank.past->after};
  rank.thread->spin.clear();
  rank.evaluator.begin(work.after);
  const Progress progress = perform(rank, work, std::get<ir::Atomic>(load));
  if (progress && rank.facts.has_threads) finish_on_threads(rank, work, load, *progress);
  if (progress && !rank.facts.has_threads) rank.past->after = {*progress};
  return progress.has_value();
}

Progress wait_by_errand(Rank& rank, Work& work, const ir::Wait& wait) {
  if (rank.thread->errand == nullptr) {
    Work::Waiting waiting = std::move(*std::exchange(work.waiting, std::nullopt));
    if (wait.result != ir::kNone && !wait.any) require_one_counter(rank, std::ssize(waiting.indices));
    if (wait.take && waiting.use.value < 0)
      rank.recorder.halt(FindingKind::kBadScalar, fmt::format("a wait takes {}", waiting.use.value));
    if (wait.any && waiting.indices.empty())
      rank.recorder.halt(FindingKind::kDeadlock, "a wait_any has no counter, so it can never finish");
    std::vector<Request> requests;
    if (wait.any) {
      requests.push_back({.use = waiting.use, .candidates = std::move(waiting.indices)});
    } else {
      for (const int64_t index : waiting.indices)
        requests.emplace_back(Request{.use = waiting.use}).use.index = index;
    }
    start_errand(rank, work, Event::Kind::kWait, std::move(requests));
  }
  const std::shared_ptr<Errand> errand = rank.thread->errand;
  const Progress progress = finish_errand(rank);
  if (progress) (wait.any ? keep_position : keep_value)(rank, wait.result, *errand);
  return progress;
}

void watch_counters(Rank& rank, Moment moment, std::span<const int32_t> reads) {
  rank.recorder.ends_idle_iteration(reads.back());
  // A steering has its own idea of what the next iteration reads.
  if (rank.server.expects(rank.thread->upcoming_name())) return;
  auto errand = std::make_shared<Errand>(Errand{.kind = Event::Kind::kAtomic,
                                                .agent = rank.recorder.agent(),
                                                .moment = moment,
                                                .after = rank.past->after});
  for (const int32_t position : reads) {
    const CounterUse& read = use_at(rank, position);
    errand->requests.push_back({.use = {.memory = read.memory,
                                        .index = read.index,
                                        .kind = CounterUse::Kind::kWait,
                                        .comparison = ir::Comparison::kNotEqual,
                                        .value = read.seen},
                                .only_watches = true,
                                .word_bytes = word_bytes_of(rank, read)});
  }
  rank.errands.send(rank.thread->errand = std::move(errand));
}

}  // namespace flowverify::interp
