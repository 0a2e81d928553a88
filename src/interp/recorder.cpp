#include "interp/recorder.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::interp {
namespace {

constexpr int kBypassesKept = 64;
constexpr int64_t kBytesInStep = 16 << 10;
// These keep the ids of events, their positions and their times within 32 bits.
constexpr int64_t kMostSteps = 500'000'000;
constexpr int32_t kMostRounds = 500'000'000;

}  // namespace

Recorder::Recorder(const ir::Program& program, int rank, int64_t max_steps, FlowObserver* flows)
    : program_(program), max_steps_(max_steps), flows_(flows) {
  trace_.rank = rank;
}

Trace Recorder::finish(Ending ending) {
  // Order worked out from part of a run proves nothing, and an endless loop's events are very many.
  if (ending == Ending::kCutShort) {
    return {.rank = trace_.rank,
            .ending = ending,
            .scopes = std::move(trace_.scopes),
            .faults = std::move(trace_.faults)};
  }
  trace_.ending = ending;
  std::ranges::stable_sort(trace_.conditions, {}, &trace::Condition::use);
  if (has_late_landings_) delay_what_follows_late_landings();
  return std::move(trace_);
}

ScopeId Recorder::open_scope(Scope scope) {
  trace_.scopes.push_back(scope);
  return static_cast<ScopeId>(trace_.scopes.size() - 1);
}

EventId Recorder::add(Event event, std::span<const EventId> after) {
  const Phase phase = event.kind == Event::Kind::kSignal ? Phase::kLanding : Phase::kRunning;
  return add_at(trace::time_of(round_, phase), event, after);
}

EventId Recorder::add_at(int32_t time, Event event, std::span<const EventId> after) {
  event.time = time;
  for (const EventId earlier : after) {
    if (earlier == ir::kNone) continue;
    trace_.edges.push_back(earlier);
    event.time = std::max(event.time, trace_.events[earlier].time);
  }
  event.finished = !describing_;
  event.statement = moment_.statement;
  event.scope = moment_.scope;
  event.agent = agent_;
  event.after_end = static_cast<uint32_t>(trace_.edges.size());
  trace_.events.push_back(event);
  steps_ += event.bytes / kBytesInStep;
  bytes_written_ += event.bytes;
  multiply_adds_ += event.work;
  return static_cast<EventId>(trace_.events.size() - 1);
}

void Recorder::landed_late(int32_t use, int32_t version, int32_t time) {
  trace_.counter_uses[use].version = version;
  trace_.events[trace_.counter_uses[use].event].time = time;
  has_late_landings_ = true;
}

// Only joins can have been put behind such a signal before it landed. They belong to the next round.
void Recorder::delay_what_follows_late_landings() {
  for (EventId event = 0; event < std::ssize(trace_.events); ++event) {
    int32_t& time = trace_.events[event].time;
    for (const EventId earlier : trace_.after(event)) {
      const int32_t before = trace_.events[earlier].time;
      time = std::max(time, before + (trace::phase_at(before) == Phase::kServing ? 1 : 0));
    }
  }
}

int32_t Recorder::use(const CounterUse& use) {
  trace_.counter_uses.push_back(use);
  return static_cast<int32_t>(trace_.counter_uses.size()) - 1;
}

bool Recorder::follows_unlanded_signal(std::span<const EventId> after) const {
  return std::any_of(after.begin(), after.end(), [&](EventId event) {
    return event != ir::kNone && trace_.events[event].time > trace::time_of(round_, Phase::kRunning);
  });
}

EventId Recorder::join(std::span<const EventId> events) {
  EventId only = ir::kNone;
  for (const EventId event : events) {
    if (event == ir::kNone || event == only) continue;
    if (only != ir::kNone) return add({.kind = Event::Kind::kJoin}, events);
    only = event;
  }
  return only;
}

void Recorder::access(EventId event, const Memory& memory, Access::Mode mode, std::span<const Interval> box) {
  trace_.accesses.push_back({.event = event,
                             .memory = memory,
                             .mode = mode,
                             .dimensions = static_cast<uint8_t>(box.size()),
                             .first_interval = static_cast<uint32_t>(trace_.intervals.size())});
  trace_.intervals.insert(trace_.intervals.end(), box.begin(), box.end());
}

void Recorder::bypass(bool condition) {
  if (++bypasses_[{moment_.statement, condition}] <= kBypassesKept) {
    trace_.bypasses.push_back({moment_.statement, moment_.scope, condition});
  }
}

void Recorder::fault(FindingKind kind, std::string message, std::span<const Site> related,
                     std::span<const std::string> notes) {
  if (muted_) return;
  const auto [known, fresh] = faults_.try_emplace({moment_.statement, kind}, trace_.faults.size());
  if (!fresh) {
    ++trace_.faults[known->second].repeats;
    return;
  }
  Fault fault{.kind = kind, .message = std::move(message), .sites = {site()}, .statement = moment_.statement};
  fault.sites.insert(fault.sites.end(), related.begin(), related.end());
  fault.notes.assign(notes.begin(), notes.end());
  trace_.faults.push_back(std::move(fault));
}

void Recorder::halt(FindingKind kind, std::string message) {
  fault(kind, std::move(message));
  throw Halt{};
}

// A round in which the rank takes no step costs it nothing.
void Recorder::spend(int64_t steps) {
  steps_ += steps;
  if (std::exchange(round_of_last_step_, round_) != round_) ++rounds_with_steps_;
  if (const int64_t limit = std::min(max_steps_, kMostSteps); steps_ > limit) {
    halt(FindingKind::kUnsupported,
         fmt::format("rank {} was stopped after {} steps: it may loop without end{}", trace_.rank, limit,
                     limit < kMostSteps ? "; if not, raise --max-steps" : ""));
  }
  if (round_ > kMostRounds) {
    halt(FindingKind::kUnsupported,
         fmt::format("rank {} was stopped after {} rounds: it may loop without end", trace_.rank,
                     kMostRounds));
  }
}

// All of the effort but that of reading.
int64_t Recorder::effort_of_results() const {
  constexpr int64_t kEffortOfRound = 50;
  constexpr int64_t kBytesInEffort = 1 << 10;
  constexpr int64_t kMultiplyAddsInEffort = 16 << 10;
  return steps_ + rounds_with_steps_ * kEffortOfRound + bytes_written_ / kBytesInEffort +
         multiply_adds_ / kMultiplyAddsInEffort;
}

Cost Recorder::spent() const {
  constexpr int64_t kBytesReadInEffort = 4 << 10;
  return {steps_, effort_of_results() + bytes_read_ / kBytesReadInEffort};
}

// The work includes the analysis, which spends most on counters.
int64_t Recorder::work() const {
  constexpr int64_t kWorkOfCounterUse = 4;
  return effort_of_results() + std::ssize(trace_.counter_uses) * kWorkOfCounterUse;
}

}  // namespace flowverify::interp
