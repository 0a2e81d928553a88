#include "interp/word_atomics.h"

#include <fmt/core.h>

#include <array>

#include "interp/atomics.h"
#include "interp/thread_order.h"

namespace flowverify::interp {
namespace {

constexpr int kEventsLookedBack = 256;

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

}  // namespace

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
  // A signal that has stayed relaxed releases just the puts that it is held behind.
  if (is_signal && !request.use.ordering.releases && errand.fence != ir::kNone)
    errand.fence = system_fence(rank, std::array{errand.fence});
}

EventId finish_on_word(Rank& rank, const ir::Atomic& atomic, const Errand& errand) {
  if (errand.trouble != WordTrouble::kNone) report_trouble(rank, atomic, errand);
  const Bulk<CounterUse>& uses = rank.recorder.trace().counter_uses;
  const CounterUse& use = uses[errand.uses.front()];
  if (errand.kind == Event::Kind::kSignal) {
    // The agent has waited for the reply, but the trace shows the signal as still in flight.
    rank.past->in_flight.add_put_or_signal(use.event, use.memory.owner, ir::kNone);
    return errand.marks_issue ? errand.issued : rank.recorder.join(errand.after);
  }
  if (rank.past->parted && use.changed()) {
    const int64_t offset = trace::offset_of_word(use.index);
    rank.past->parted->note(
        {use.memory, offset, offset + errand.requests.front().word_bytes - 1, true, use.event});
  }
  if (is_read_by_every_thread(rank, atomic))
    rank.thread->read_by_other_threads = uses[errand.uses.back()].event;
  return use.event;
}

}  // namespace flowverify::interp
