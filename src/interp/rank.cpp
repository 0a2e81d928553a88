#include "interp/rank.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "interp/polling.h"
#include "interp/reshaped_boxes.h"

namespace flowverify::interp {
namespace {

// An issue, a fence or a quiet gets an event of its own only in programs for which `check` needs one.
EventId mark(Rank& rank, Event::Kind kind, std::span<const EventId> after) {
  return rank.facts.flushes_cross_agents ? rank.recorder.add({.kind = kind}, after)
                                         : rank.recorder.join(after);
}

Progress perform(Rank& rank, Work& work, const ir::Fence& /*fence*/) {
  rank.past->in_flight.fence(rank.recorder);
  rank.errands.fence(*rank.past);
  return mark(rank, Event::Kind::kFence, work.after);
}

Progress perform(Rank& rank, Work& work, const ir::Quiet& /*quiet*/) {
  if (rank.errands.holds_back_quiet(*rank.past)) return kBlocked;
  // It is a fence on both sides: it covers what it has acquired, and releases what it has covered.
  if (rank.facts.has_relaxed) work.after = {system_fence(rank, work.after)};
  const EventId landed = rank.past->in_flight.quiet(work.after, rank.recorder);
  return system_fence(rank, std::array{mark(rank, Event::Kind::kQuiet, std::array{landed})});
}

// The agent has already made the storage. Only its shape is left, which had to wait for tensor data.
Progress perform(Rank& rank, Work& work, const ir::Declare& declare) {
  rank.evaluator.give_shape(declare.buffer, rank.evaluator.shape(*declare.shape), declare.fill);
  return rank.recorder.join(work.after);
}

template <class OnlyOrders>
Progress perform(Rank& rank, Work& work, const OnlyOrders& /*action*/) {
  return rank.recorder.join(work.after);
}

Event::Kind kind_of(const ir::Statement& statement) {
  if (const auto* transfer = std::get_if<ir::Transfer>(&statement.action)) {
    return transfer->kind == ir::Transfer::Kind::kGet ? Event::Kind::kGet : Event::Kind::kPut;
  }
  if (std::holds_alternative<ir::Signal>(statement.action)) return Event::Kind::kSignal;
  if (std::holds_alternative<ir::Wait>(statement.action)) return Event::Kind::kWait;
  return Event::Kind::kLocal;
}

}  // namespace

Rank::Rank(const ir::Program& program, int number, const Options& options)
    : program(program),
      number(number),
      facts(facts_of(program)),
      recorder(program, number, options.max_steps, options.flows),
      variables(program, facts, recorder),
      evaluator(program, variables, recorder, options.distances),
      outbox(variables, program.ranks, options.flows),
      server(variables, sleepers, options.steering),
      errands(outbox, recorder, sleepers),
      barriers(program.groups.size()),
      observer(options.observer),
      golden_elements(options.golden_elements),
      observed(program.statements.size()),
      nanoseconds(program.statements.size()),
      runs(program.statements.size()),
      visits(program.statements.size()) {
  for (ir::StatementId id = 0; observer != nullptr && id < std::ssize(observed); ++id)
    observed[id] = observer->wants(id);
}

bool has_landed(const Rank& rank, int32_t lands_by) {
  return rank.recorder.round() >= std::min(lands_by, rank.past->lands_by);
}

bool has_operands(Rank& rank, ir::StatementId statement) {
  return std::ranges::all_of(rank.facts.uses[statement].touched, [&](ir::BufferId buffer) {
    const StoragePtr& storage = rank.variables.binding(buffer);
    return storage == nullptr || has_landed(rank, std::max(storage->puts_land_by, storage->gets_land_by));
  });
}

void note_release(Rank& rank) {
  rank.past->lands_by = std::max(rank.past->lands_by, rank.recorder.round() + 1);
  rank.past->tickets_heard = rank.errands.tickets();
}

EventId system_fence(Rank& rank, std::span<const EventId> after) {
  return rank.facts.has_relaxed ? rank.recorder.add({.kind = Event::Kind::kSystemFence}, after)
                                : rank.recorder.join(after);
}

Progress perform(Rank& rank, Work& work, const ir::MemoryFence& fence) {
  if (fence.system || !rank.facts.has_relaxed) return system_fence(rank, work.after);
  return rank.recorder.add({.kind = Event::Kind::kDeviceFence}, work.after);
}

int32_t queue_of(Rank& rank, ir::ExprId queue) {
  if (queue == ir::kNone) return ir::kNone;
  return rank.queues.try_emplace(rank.evaluator.value(queue), rank.queues.size()).first->second;
}

EventId issue_event(Rank& rank, EventId started) {
  return mark(rank, Event::Kind::kIssue, std::array{started});
}

Progress perform(Rank& rank, Work& work) {
  const ir::StatementId id = work.moment.statement;
  const bool has_started =
      work.waiting || work.polling || work.loading || work.copying || rank.thread->errand != nullptr;
  if (!has_started && !has_operands(rank, id)) return kBlocked;
  const auto first = static_cast<EventId>(rank.recorder.trace().events.size());
  rank.recorder.at(work.moment);
  rank.evaluator.begin(work.after);

  const auto start = std::chrono::steady_clock::now();
  const Progress progress = std::visit([&](const auto& action) { return perform(rank, work, action); },
                                       rank.program.statements[id].action);
  rank.nanoseconds[id] += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  rank.runs[id] += progress ? 1 : 0;
  note_own_writes(rank, first, INT32_MAX, Event::Kind::kLocal);
  return progress;
}

EventId describe_unfinished(Rank& rank, Work& work, bool operands_ready) {
  const ir::Statement& statement = rank.program.statements[work.moment.statement];
  rank.recorder.at(work.moment);
  rank.evaluator.begin(work.after);
  if (work.polling) return record_poll(rank, work);
  try {
    if (operands_ready || !rank.facts.uses[work.moment.statement].reads_tensors) {
      if (const auto* signal = std::get_if<ir::Signal>(&statement.action))
        return *perform(rank, work, *signal);
      const auto* wait = std::get_if<ir::Wait>(&statement.action);
      if (wait != nullptr && !work.waiting) start_waiting(rank, work, *wait);
    }
  } catch (const Halt&) {
    // Evaluating its counters failed. So it gets an event with no use of a counter, as does a statement whose
    // counters depend on data that never came.
  }
  return work.waiting ? describe_waiting(rank, work)
                      : rank.recorder.add({.kind = kind_of(statement)}, work.after);
}

void trace_access(Rank& rank, EventId event, const Place& place, Access::Mode mode, int32_t owner) {
  if (!place.storage->traced || place.empty) return;
  const Memory memory{place.storage->id.buffer, place.storage->id.instance, owner};
  if (!place.reshaped) return rank.recorder.access(event, memory, mode, place.box());
  for_each_box(place.inside, place.storage->shape,
               [&](std::span<const Interval> box) { rank.recorder.access(event, memory, mode, box); });
}

int64_t bytes_inside(const Place& place) {
  return place.empty ? 0 : place.inside.shape.product() * static_cast<int64_t>(size_of(place.storage->type));
}

void observe(Rank& rank, const Work& work, EventId event, std::span<const View> inputs,
             std::span<const Place> places, std::span<const Value> values) {
  if (!rank.observed[work.moment.statement]) return;
  std::vector<Step::Result> results;
  std::vector<Unwritten> unwritten(places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    const Place& place = places[i];
    Step::Result result{.buffer = place.buffer, .buffer_shape = place.storage->shape};
    if (place.empty) {
      result.view = dense_view(nullptr, place.storage->type, place.clipped ? Dims{0} : place.shape);
    } else {
      result.view = place.storage->view(place.inside);
      result.first = place.inside.first;
      unwritten[i] = inside_part(place, values[i]).unwritten;
      if (unwritten[i]) result.unwritten = &unwritten[i].marks.view;
    }
    results.push_back(result);
  }
  rank.observer->saw({event, work.moment.statement, work.moment.scope, inputs, results},
                     rank.recorder.trace());
}

}  // namespace flowverify::interp
