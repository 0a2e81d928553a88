#pragma once

// What one rank did, as a graph of events. Its edges are the order that the program gives by itself: from
// statement to statement in an agent, through Parallel and Sync, and along tokens. The order that signals and
// waits add is not in it, since `check` works that out from the uses of counters.

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/bulk.h"
#include "base/bytes.h"
#include "base/finding.h"
#include "ir/program.h"
#include "tensor/dims.h"

namespace flowverify::trace {

using EventId = int32_t;
using ScopeId = int32_t;

// An agent is one thread of control. It is known by the scope in which a Parallel started it.
using AgentId = ScopeId;
inline constexpr AgentId kMainAgent = ir::kNone;  // runs the code outside every Parallel

// One iteration of a For or While, one agent of a Parallel, or one run of a Call. With no statement, it is
// the launch numbered `index`.
struct Scope {
  ScopeId parent = ir::kNone;
  ir::StatementId statement = ir::kNone;
  int64_t index = 0;
};

// One indivisible step. A statement can make several events: a signal makes one for each counter and peer.
//
// An event starts when all the events in its `after` list have finished. A put or a signal finishes when it
// lands at its target. So if its agent does not wait for that, it is in no `after` list until a fence, a
// quiet or a barrier covers it.
struct Event {
  enum class Kind : uint8_t {
    kJoin,  // does nothing, and finishes when all the events in its `after` list have
    kLocal,
    kPut,
    kGet,
    kSignal,
    kWait,
    // A fence or a quiet also covers the transfers that other agents of its rank issue before it on every
    // schedule. That order can come from counters, which only `check` reasons about, so the next three kinds
    // mark the points that it needs. They appear only in programs whose agents both wait and fence or quiet.
    // The moment at which a signal or an async transfer is issued. It comes right after that statement's
    // other events in the trace, and the agent's next statement follows it.
    kIssue,
    kFence,
    kQuiet,
  };
  Kind kind = Kind::kJoin;
  bool finished = true;  // false only in a stuck run: a blocked wait, or something that it holds back
  // Whether its agent goes on without waiting for it: in sequential order, a signal or part of an async
  // transfer.
  bool async = false;
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
  AgentId agent = kMainAgent;
  int32_t peer = ir::kNone;  // of a transfer or a signal, as a rank of the job
  // Twice the number of the interpreter's round, plus 1 for a signal and for what follows it in that round,
  // since signals land as the round ends. Sorting the finished events of all ranks by this, then rank, then
  // id gives a schedule that a device can take, with each counter's uses in the order in which they took
  // effect.
  int32_t round = 0;
  // Its `after` list is the stretch of Trace::edges from the previous event's `after_end` to this one.
  uint32_t after_end = 0;
  int64_t bytes = 0;  // moved by a transfer, or written by a Compute
  int64_t work = 0;   // multiply-adds of a matrix product
};

// Each barrier is traced as a counter on the first of the ranks that meet there. Each of those ranks adds 1
// to it and waits until all have, so this is the only kind of counter that a rank waits for without owning
// it. Its Memory has this buffer and the group as its instance, and its index is the number of earlier
// barriers of that group.
inline constexpr ir::BufferId kBarrierBuffer = -2;

// One rank's copy of a window, or a local buffer.
struct Memory {
  ir::BufferId buffer = ir::kNone;  // as declared, whatever alias was used
  int32_t instance = 0;             // how often its Declare had run before
  int32_t owner = 0;                // a rank of the job
  auto operator<=>(const Memory&) const = default;
};

// The elements offset + i * step, for i from 0 below extent, of one dimension.
struct Interval {
  int64_t offset = 0;
  int64_t extent = 0;
  int64_t step = 1;
};

// An event's read or write of a box, which is one Interval for each dimension and is never empty. Only memory
// in which a race is possible has accesses. An access in an event with no statement is the host reading an
// output as the launch ends.
struct Access {
  enum class Mode : uint8_t { kRead, kWrite, kAdd, kMaximum, kMinimum };  // the last three are atomic
  static constexpr size_t kModes = 5;
  EventId event = 0;
  Memory memory;
  Mode mode = Mode::kRead;
  uint8_t dimensions = 0;
  uint32_t first_interval = 0;  // in Trace::intervals
};

// A signal to a counter, or a wait for one. An event has at most one. A Clear of a counter is a kSet to 0 in
// a kLocal event.
struct CounterUse {
  enum class Kind : uint8_t { kAdd, kSet, kWaitAtLeast, kWaitEqual };
  EventId event = 0;
  Memory memory;
  int64_t index = 0;  // row-major in the shape of its Declare
  Kind kind = Kind::kAdd;
  bool reset = false;
  int64_t value = 0;
  int64_t seen = 0;  // what the counter held when a wait finished, or when the run got stuck
};

// Code that control passed by: the other side of an If, a loop that ran no iteration, or what follows a Jump.
struct Bypass {
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
  bool condition = false;  // of an If
};

// Where one agent stands in a stuck run. The statements beyond that point have no events.
struct Stop {
  AgentId agent = kMainAgent;
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
  AgentId absent = ir::kNone;  // at a Sync, an agent of the same Parallel that has ended, if any has
};

// One run of the Declare of a window that comes from a ring; see ir::Buffer::ring_bytes.
struct Binding {
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
};

// Something that one rank can tell is wrong by itself. Only a statement's first of each kind is kept.
struct Fault {
  FindingKind kind = FindingKind::kOutOfBounds;
  std::string message;
  std::vector<Site> sites;  // where it showed, then any other that explains it
  ir::StatementId statement = ir::kNone;
  int64_t repeats = 0;
  std::vector<std::string> notes;
  FLOWVERIFY_FIELDS(kind, message, sites, statement, repeats, notes)
};

enum class Ending : uint8_t {
  kFinished,
  kStuck,     // no rank could move, and some rank had not finished
  kCutShort,  // some rank met a limit or could not go on, and has a Fault that says so
};

struct Trace {
  int32_t rank = 0;
  Ending ending = Ending::kFinished;  // the same on all ranks
  Bulk<Event> events;                 // each is listed later than the events in its `after` list
  Bulk<EventId> edges;
  Bulk<Scope> scopes;
  Bulk<Access> accesses;  // in the order of their events
  Bulk<Interval> intervals;
  Bulk<CounterUse> counter_uses;  // also in the order of their events
  std::vector<Bypass> bypasses;   // the first 64 of each statement and condition
  std::vector<Binding> bindings;  // in their order
  std::vector<Fault> faults;
  // One for each agent of a stuck run, except those that are waiting for the end of a Parallel.
  std::vector<Stop> stops;
  FLOWVERIFY_FIELDS(rank, ending, events, edges, scopes, accesses, intervals, counter_uses, bypasses,
                    bindings, faults, stops)

  std::span<const EventId> after(EventId event) const {
    const uint32_t begin = event == 0 ? 0 : events[event - 1].after_end;
    return std::span(edges).subspan(begin, events[event].after_end - begin);
  }
  const CounterUse* counter_use(EventId event) const;  // null if it has none
  std::span<const Interval> box(const Access& access) const {
    return std::span(intervals).subspan(access.first_interval, access.dimensions);
  }
};

// "launch = 1, peer = 3": the loop indices around a scope, outermost first.
std::string describe_scope(const ir::Program& program, const Trace& trace, ScopeId scope);
// "block = 3, warp = 0": the same for the Parallels alone. It is empty for the main agent. The agents of a
// Parallel that runs several times have the same names each time.
std::string describe_agent(const ir::Program& program, const Trace& trace, ScopeId scope);
// Its context is for the author to read: it has the loops' labels, and says which repeat of the line it is.
Site site_of(const ir::Program& program, const Trace& trace, ir::StatementId statement, ScopeId scope);

// "[1, 0:8, 0:512:2]"
std::string describe_box(std::span<const Interval> box);

}  // namespace flowverify::trace
