#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "interp/trace_names.h"

namespace flowverify::interp {

// Thrown once a Fault says why this rank cannot go on. It ends the run on all ranks.
struct Halt {};

// One run of a statement.
struct Moment {
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
};

// Writes one rank's trace. Events and faults belong to the moment given last.
class Recorder {
 public:
  Recorder(const ir::Program& program, int rank, int64_t max_steps);

  const Trace& trace() const { return trace_; }
  Trace finish(Ending ending, ir::StatementId stopped_at);

  void at(Moment moment) { moment_ = moment; }
  Moment moment() const { return moment_; }
  Site site() const { return trace::site_of(program_, trace_, moment_.statement, moment_.scope); }

  ScopeId open_scope(Scope scope);
  void next_round();

  // From here on, events are those that a stuck run never finished, and faults are dropped.
  void only_describe() { describing_ = muted_ = true; }
  bool mute(bool muted) { return std::exchange(muted_, muted); }
  bool is_muted() const { return muted_; }

  // `after` may hold kNone. What `event` says of its moment, round and edges is filled in here.
  EventId add(Event event, std::span<const EventId> after);
  // What does must not look at a counter in this round, or two ranks could each miss the other's signal.
  bool follows_unlanded_signal(std::span<const EventId> after) const;
  // An event that finishes when all of `events` have: one of them, if that will do.
  EventId join(std::span<const EventId> events);
  void access(EventId event, const Memory& memory, Access::Mode mode, std::span<const Interval> box);
  void use(const CounterUse& use) { trace_.counter_uses.push_back(use); }
  void bypass(bool condition);

  void fault(FindingKind kind, std::string message, std::span<const Site> related = {});
  [[noreturn]] void halt(FindingKind kind, std::string message);

  // Halts past the limit.
  void spend(int64_t steps);

 private:
  const ir::Program& program_;
  Trace trace_;
  Moment moment_;
  int32_t round_ = 0;
  int64_t max_steps_;
  int64_t steps_ = 0;
  bool describing_ = false;
  bool muted_ = false;
  std::map<std::pair<ir::StatementId, FindingKind>, size_t> faults_;
  std::map<std::pair<ir::StatementId, bool>, int> bypasses_;
};

}  // namespace flowverify::interp
