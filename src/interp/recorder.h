#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "interp/flow.h"
#include "interp/trace_names.h"

namespace flowverify::interp {

// Thrown once a Fault says why this rank cannot go on. It ends the run on all ranks.
struct Halt {};

// One run of a statement.
struct Moment {
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
};

// What a part of a run has taken. Unlike a time, it is the same on every machine.
struct Cost {
  int64_t steps = 0;   // see Options::max_steps. They bound the size of the trace
  int64_t effort = 0;  // the steps, with their like in rounds, data and arithmetic. It follows the time

  Cost operator+(const Cost& other) const { return {steps + other.steps, effort + other.effort}; }
  Cost operator-(const Cost& other) const { return {steps - other.steps, effort - other.effort}; }
  Cost& operator+=(const Cost& other) { return *this = *this + other; }
};

// Writes one rank's trace. Events and faults belong to the agent and the moment given last.
class Recorder {
 public:
  Recorder(const ir::Program& program, int rank, int64_t max_steps, FlowObserver* flows = nullptr);

  const Trace& trace() const { return trace_; }
  Trace finish(Ending ending);

  void as(AgentId agent) { agent_ = agent; }
  void at(Moment moment) { moment_ = moment; }
  AgentId agent() const { return agent_; }
  Moment moment() const { return moment_; }
  Actor actor() const { return {trace_.rank, moment_.statement, moment_.scope}; }
  FlowObserver* flows() const { return flows_; }  // may be null
  Site site() const { return trace::site_of(program_, trace_, moment_.statement, moment_.scope); }

  ScopeId open_scope(Scope scope);
  int32_t round() const { return round_; }
  void next_round() { ++round_; }
  void sleep_through(int64_t rounds) { round_ += static_cast<int32_t>(rounds); }

  // From here on, events are those that a stuck run never finished, and faults are dropped.
  void only_describe() { describing_ = muted_ = true; }
  // While it is muted, faults are dropped and reading a scalar leaves no event. Returns how it was.
  bool mute(bool muted) { return std::exchange(muted_, muted); }
  bool is_muted() const { return muted_; }

  // `after` may hold kNone. What `event` says of its moment, time and edges is filled in here.
  EventId add(Event event, std::span<const EventId> after);
  // The same, for something that took effect at another time than now.
  EventId add_at(int32_t time, Event event, std::span<const EventId> after);
  // Corrects the use and the event of a signal that its counter's owner held back.
  void landed_late(int32_t use, int32_t version, int32_t time);
  // Whether one of `after` follows a signal that was sent in this round, and so has not really landed yet.
  // A statement that follows such an event must not look at a counter until the next round. Otherwise two
  // ranks could each signal the other, quiet, and then both see that no signal had come.
  bool follows_unlanded_signal(std::span<const EventId> after) const;
  // An event that finishes when all of `events` have. A new one is added only if they are several. The result
  // is kNone if there are none.
  EventId join(std::span<const EventId> events);
  void access(EventId event, const Memory& memory, Access::Mode mode, std::span<const Interval> box);
  int32_t use(const CounterUse& use);  // gives its position in Trace::counter_uses
  void ends_idle_iteration(int32_t use) { trace_.counter_uses[use].ends_idle_iteration = true; }
  void condition(trace::Condition condition) { trace_.conditions.push_back(std::move(condition)); }
  void candidates(trace::Candidates candidates) { trace_.candidates.push_back(std::move(candidates)); }
  void sighting(const trace::Sighting& sighting) { trace_.sightings.push_back(sighting); }
  void bypass(bool condition);
  void bind(const trace::Binding& binding) { trace_.bindings.push_back(binding); }
  void stop(const trace::Stop& stop) { trace_.stops.push_back(stop); }

  void fault(FindingKind kind, std::string message, std::span<const Site> related = {},
             std::span<const std::string> notes = {});
  [[noreturn]] void halt(FindingKind kind, std::string message);

  // Counts steps towards Options::max_steps, and halts the run once that is passed.
  void spend(int64_t steps);
  void note_reading(int64_t bytes) { bytes_read_ += bytes; }  // by a Compute; only the effort counts it
  int64_t max_steps() const { return max_steps_; }
  Cost spent() const;
  int64_t work() const;  // see Outcome; it must be asked before `finish`

 private:
  void delay_what_follows_late_landings();
  int64_t effort_of_results() const;

  const ir::Program& program_;
  Trace trace_;
  AgentId agent_ = trace::kMainAgent;
  Moment moment_;
  int32_t round_ = 0;
  int64_t max_steps_;
  FlowObserver* flows_;
  int64_t steps_ = 0;
  int32_t round_of_last_step_ = 0;
  int64_t rounds_with_steps_ = 0;  // after the first
  int64_t bytes_written_ = 0;
  int64_t bytes_read_ = 0;
  int64_t multiply_adds_ = 0;
  bool describing_ = false;
  bool muted_ = false;
  bool has_late_landings_ = false;
  std::map<std::pair<ir::StatementId, FindingKind>, size_t> faults_;
  std::map<std::pair<ir::StatementId, bool>, int> bypasses_;
};

}  // namespace flowverify::interp
