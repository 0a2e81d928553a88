#include "interp/atomics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/thread_order.h"

namespace flowverify::interp {
namespace {

constexpr int kEventsLookedBack = 256;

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

std::vector<Request> requests_of(Rank& rank, const ir::Atomic& atomic, int32_t peer) {
  const Place place = rank.evaluator.place(atomic.counter);
  require_one_counter(rank, place.shape.product());
  const Request request = request_for(
      rank, atomic, {{place.storage->id.buffer, place.storage->id.instance, peer}, place.inside.first});
  return place.empty ? std::vector<Request>() : std::vector{request};
}

bool is_read_by_every_thread(const Rank& rank, const ir::Atomic& atomic) {
  return rank.facts.has_threads && atomic.word && atomic.word->threads == ir::kEveryThread &&
         !atomic.writes();
}

// Whether nothing has been written or acquired between the last memory fences and these events.
bool only_follows_fences(const Rank& rank, std::vector<EventId> events) {
  const Trace& trace = rank.recorder.trace();
  for (int steps = 0; !events.empty(); ++steps) {
    const EventId id = events.back();
    events.pop_back();
    if (id == ir::kNone || trace.events[id].kind == Event::Kind::kSystemFence) continue;
    const Event& event = trace.events[id];
    const bool only_reads =
        event.kind == Event::Kind::kLocal && event.peer != ir::kNone;  // the source of a put
    const bool only_marks = event.kind == Event::Kind::kJoin || event.kind == Event::Kind::kIssue ||
                            event.kind == Event::Kind::kFence;
    if (steps > kEventsLookedBack || !(only_reads || only_marks)) return false;
    events.insert(events.end(), trace.after(id).begin(), trace.after(id).end());
  }
  return true;
}

void start_on_word(Rank& rank, Work& work, const ir::Atomic& atomic) {
  const ir::Word& word = *atomic.word;
  const Located located = locate_word(rank, rank.evaluator.value(word.address), word.bytes);
  Request request =
      request_for(rank, atomic, {{located.window->id.buffer, 0, located.owner}, located.bytes.first});
  request.word_bytes = word.bytes;
  const bool is_signal = word.timing != ir::Word::Timing::kAtOnce;
  if (is_signal && atomic.kind == ir::Atomic::Kind::kFetchAdd) request.use.kind = CounterUse::Kind::kAdd;
  if (atomic.writes()) follow_own_accesses(rank, {&located, 1}, true, work.after);
  // A plain write must come before the use starts. It is not enough that the use acquires it in this run,
  // since on another it could get the value from before that write.
  if (request.use.reads()) {
    follow_own_accesses(rank, {&located, 1}, false, work.after);
    work.after = {rank.recorder.add({.kind = Event::Kind::kLocal}, work.after)};
    const bool always_changes = request.use.adds() && request.use.value != 0;
    trace_access(rank, work.after.front(), located,
                 always_changes ? Access::Mode::kWordUpdate : Access::Mode::kWordRead);
  }
  // A signal that a fence holds behind a put announces that put, even if it is relaxed. Right after a memory
  // fence, that is all that a release would add.
  if (is_signal && only_follows_fences(rank, work.after)) request.use.ordering.releases = true;
  std::vector<Request> requests(is_read_by_every_thread(rank, atomic) ? 2 : 1, request);
  start_errand(rank, work, is_signal ? Event::Kind::kSignal : Event::Kind::kAtomic, std::move(requests));
  Errand& errand = *rank.thread->errand;
  errand.word = word;
  errand.marks_issue = is_signal && rank.facts.flushes_cross_agents;
  for_each_box(located,
               [&](std::span<const Interval> box) { errand.boxes.emplace_back(box.begin(), box.end()); });
  if (word.timing == ir::Word::Timing::kAfterLastCopy)
    errand.fence = rank.recorder.join(std::array{errand.fence, rank.thread->last_copy});
  // Otherwise it releases just the puts that it is held behind.
  if (is_signal && !request.use.ordering.releases && errand.fence != ir::kNone)
    errand.fence = system_fence(rank, std::array{errand.fence});
}

void report_trouble(Rank& rank, const ir::Atomic& atomic, const Errand& errand) {
  const Memory& memory = errand.requests.front().use.memory;
  const std::string word =
      trace::describe_elements(rank.program.buffers[memory.buffer], errand.boxes.front()) +
      (memory.owner == rank.number ? "" : fmt::format(" on rank {}", memory.owner));
  const auto halt = [&](std::string_view what) {
    rank.recorder.halt(FindingKind::kUnsupported, fmt::format("{} {}, which is not modelled", word, what));
  };
  if (errand.trouble == WordTrouble::kMixedSizes) halt("is used by atomics of different sizes");
  if (errand.trouble == WordTrouble::kTooLarge) halt("holds more than 2^40 for an atomic");
  if (errand.trouble == WordTrouble::kWraps)
    halt("is taken past the largest or smallest signed integer by an atomic");
  const bool only_replaces = atomic.kind == ir::Atomic::Kind::kStore ||
                             (atomic.kind == ir::Atomic::Kind::kExchange && atomic.result == ir::kNone);
  if (!only_replaces) {
    rank.recorder.fault(FindingKind::kUninitializedRead,
                        fmt::format("never-written data in {} reaches an atomic", word));
  }
}

// The agent has waited for a signal's reply, but the trace shows the signal as still in flight.
Progress go_on_after_signal(Rank& rank, const Errand& errand) {
  const CounterUse& use = use_at(rank, errand.uses.front());
  rank.past->in_flight.add_put_or_signal(use.event, use.memory.owner, ir::kNone);
  return errand.marks_issue ? errand.issued : rank.recorder.join(errand.after);
}

}  // namespace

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
  if (rank.thread->errand == nullptr && atomic.word) start_on_word(rank, work, atomic);
  if (rank.thread->errand == nullptr) {
    const auto peer = rank.evaluator.peer(rank.program.buffers[atomic.counter.buffer].group, atomic.peer);
    if (peer && atomic.kind != ir::Atomic::Kind::kLoad &&
        rank.errands.holds_back(*rank.past, *peer, ir::kNone))
      return kBlocked;
    start_errand(rank, work, Event::Kind::kAtomic,
                 peer ? requests_of(rank, atomic, *peer) : std::vector<Request>());
  }
  const std::shared_ptr<Errand> errand = rank.thread->errand;
  const Progress progress = finish_errand(rank);
  if (!progress) return kBlocked;
  if (errand->trouble != WordTrouble::kNone) report_trouble(rank, atomic, *errand);
  keep_value(rank, atomic.result, *errand);
  if (!atomic.word) return progress;
  const CounterUse& use = use_at(rank, errand->uses.front());
  if (rank.past->parted && use.changed() && errand->kind != Event::Kind::kSignal) {
    const int64_t offset = trace::offset_of_word(use.index);
    rank.past->parted->note({use.memory, offset, offset + atomic.word->bytes - 1, true, use.event});
  }
  if (is_read_by_every_thread(rank, atomic)) {
    rank.thread->read_by_other_threads = use_at(rank, errand->uses.back()).event;
    return use.event;
  }
  return errand->kind == Event::Kind::kSignal ? go_on_after_signal(rank, *errand) : progress;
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
