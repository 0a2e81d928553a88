#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "interp/counter_server.h"
#include "interp/errands.h"
#include "interp/evaluator.h"
#include "interp/meetings.h"
#include "interp/outbox.h"
#include "interp/past.h"
#include "interp/program_facts.h"
#include "interp/recorder.h"
#include "interp/run.h"
#include "interp/thread.h"
#include "interp/values.h"
#include "interp/variables.h"

namespace flowverify::interp {

// The operands of the Compute at hand, kept from one to the next so that their memory is reused.
struct Workbench {
  std::vector<Place> input_places, output_places;  // a Number's has no storage
  std::vector<Value> inputs, outputs;
  std::vector<View> input_views, output_views;
  std::vector<ir::TensorType> input_types;
  std::vector<ir::OutputType> output_types;
  std::vector<int64_t> cells;  // hold the Numbers

  void clear() {
    [](auto&... lists) { (lists.clear(), ...); }(input_places, output_places, inputs, outputs, input_views,
                                                 output_views, input_types, output_types);
  }
};

// Elements of an output that an async get writes.
struct OutputGet {
  Memory memory;
  std::vector<Interval> box;
};

// The memory of one rank, and all else that its agents share.
struct Rank {
  Rank(const ir::Program& program, int number, const Options& options);
  Rank(const Rank&) = delete;
  Rank& operator=(const Rank&) = delete;

  const ir::Program& program;
  int number;
  ProgramFacts facts;
  Recorder recorder;
  Variables variables;
  Evaluator evaluator;
  Sleepers sleepers;
  Outbox outbox;
  CounterServer server;
  Errands errands;
  std::map<int64_t, int32_t> queues;  // the trace's number for each that the program has used
  Past* past = nullptr;               // of the agent that is running
  Thread* thread = nullptr;           // likewise
  bool needs_another_round = false;   // although it may have sent nothing
  OutputWatch outputs;
  std::vector<OutputGet> output_gets;               // of this launch
  std::vector<std::vector<ArgumentWrites>> writes;  // of each launch that has ended
  Workbench bench;
  std::vector<int64_t> barriers;  // how many were passed, by group
  std::optional<Meeting> meeting;
  Observer* observer;
  std::span<const std::vector<int64_t>> golden_elements;  // see Options
  std::vector<bool> observed;                             // by statement
  std::vector<int64_t> nanoseconds;                       // by statement, as are the next two
  std::vector<int64_t> runs;
  std::vector<Visits> visits;
};

struct Loading;
struct Copying;

// One run of a statement that does work, which may take several tries.
struct Work {
  // A Wait or Barrier that has started.
  struct Waiting {
    Storage* counters = nullptr;
    CounterUse use;
    std::vector<int64_t> indices;  // of the counters that do not have the value yet
    std::vector<EventId> reached;
    bool only_for_a_change = false;  // true if trying again is useless until one of those counters changes
  };
  // A Poll that has started.
  struct Polling {
    Place place;
    PollTest test;
    int64_t unmet = 0;  // the first element that did not meet the test when it last looked
  };
  Moment moment;
  std::vector<EventId> after;
  std::optional<Waiting> waiting;
  std::optional<Polling> polling;
  std::shared_ptr<Loading> loading;
  std::shared_ptr<Copying> copying;
};

// The result of trying some work. If it is done, this is the event that later statements follow, which may be
// kNone. It is kBlocked if the work must be tried again in a later round.
using Progress = std::optional<EventId>;
inline constexpr std::nullopt_t kBlocked = std::nullopt;

Progress perform(Rank& rank, Work& work);

// Puts work that a stuck run never finished into the trace, and returns its event.
EventId describe_unfinished(Rank& rank, Work& work, bool operands_ready);

// Whether the running agent may use storage into which transfers land by the given round. It need not wait
// for those that it cannot follow: if they touch the same elements, `check` reports the race.
bool has_landed(const Rank& rank, int32_t lands_by);
// The same for all the storage that a statement needs.
bool has_operands(Rank& rank, ir::StatementId statement);

// For an agent that another has just released. That one may have started a get in the last round. Its data
// lands only as this round ends, and this agent must not use the storage before then. It may also have issued
// a signal that is being held back.
void note_release(Rank& rank);
// The event of a `memory_fence` of system scope, for the statements that are one too.
EventId system_fence(Rank& rank, std::span<const EventId> after);
// The trace's number for a queue, or kNone.
int32_t queue_of(Rank& rank, ir::ExprId queue);
// The event from which an agent goes on after it has issued a signal or an async transfer.
EventId issue_event(Rank& rank, EventId started);

// Adds an access to the trace, if the place's storage can race. `owner` is the rank whose copy is accessed.
void trace_access(Rank& rank, EventId event, const Place& place, Access::Mode mode, int32_t owner);

int64_t bytes_inside(const Place& place);
// The value lives in `cell`.
Value number_value(Rank& rank, const ir::Number& number, int64_t& cell);
// Tells the observer, if it wants this statement. There is a value for each place.
void observe(Rank& rank, const Work& work, EventId event, std::span<const View> inputs,
             std::span<const Place> places, std::span<const Value> values);

// Each kind of work.
Progress perform(Rank& rank, Work& work, const ir::Compute& compute);
Progress perform(Rank& rank, Work& work, const ir::Transfer& transfer);
Progress perform(Rank& rank, Work& work, const ir::Clear& clear);
Progress perform(Rank& rank, Work& work, const ir::Signal& signal);
Progress perform(Rank& rank, Work& work, const ir::Wait& wait);
Progress perform(Rank& rank, Work& work, const ir::Barrier& barrier);
Progress perform(Rank& rank, Work& work, const ir::Collective& collective);
Progress perform(Rank& rank, Work& work, const ir::Probe& probe);
Progress perform(Rank& rank, Work& work, const ir::Atomic& atomic);
Progress perform(Rank& rank, Work& work, const ir::Poll& poll);
Progress perform(Rank& rank, Work& work, const ir::MemoryFence& fence);
Progress perform(Rank& rank, Work& work, const ir::Load& load);
Progress perform(Rank& rank, Work& work, const ir::Store& store);
Progress perform(Rank& rank, Work& work, const ir::Copy& copy);

Progress clear_counters(Rank& rank, Work& work, const Place& place);
void start_waiting(Rank& rank, Work& work, const ir::Wait& wait);
EventId describe_waiting(Rank& rank, Work& work);
// Halts if a counter cannot hold it.
int64_t counter_value(Rank& rank, ir::ExprId expr);
// Tells the running agent's Thread of a use that it has finished.
void note_use(Rank& rank, int32_t position);

}  // namespace flowverify::interp
