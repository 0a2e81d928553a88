#pragma once

// What one rank did, as a graph of events. Its edges are the order that the program gives by itself: from
// statement to statement in an agent, through Parallel and Sync, and along tokens. The order that signals and
// waits add is not in it, since `check` works that out from the uses of counters.

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bulk.h"
#include "base/bytes.h"
#include "base/finding.h"
#include "ir/program.h"
#include "tensor/dims.h"
#include "trace/boxes.h"
#include "trace/formula.h"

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

// What happens in each round of the interpreter, in this order.
enum class Phase : uint8_t {
  kRunning,  // the agents run
  kLanding,  // the signals that they sent land; what follows a signal in its own round counts as this too
  kServing,  // the owners of counters serve atomics
};
inline constexpr int32_t kPhases = 3;

inline int32_t time_of(int32_t round, Phase phase) { return kPhases * round + static_cast<int32_t>(phase); }
inline int32_t round_at(int32_t time) { return time / kPhases; }
inline Phase phase_at(int32_t time) { return static_cast<Phase>(time % kPhases); }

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
    kAtomic,
    kPoll,
    // A `memory_fence`, which a quiet, a barrier and the end of a launch are too. These appear only in
    // programs that poll or have a relaxed operation, since they order nothing in any other.
    kSystemFence,
    kDeviceFence,
    // A fence or a quiet also covers the transfers that other agents of its rank issue before it on every
    // schedule. That order can come from counters, which only `check` reasons about, so the next three kinds
    // mark the points that it needs. They appear only in programs whose agents both wait and fence or quiet,
    // or use queues.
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
  // It is a put, a signal, or an atomic that changes its counter, so a fence holds it back.
  bool lands = false;
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
  AgentId agent = kMainAgent;
  int32_t peer = ir::kNone;   // of a transfer or a signal, as a rank of the job
  int32_t queue = ir::kNone;  // of a put or a signal; each rank numbers its queues from 0
  // When it took effect; see `time_of`. Sorting the finished events of all ranks by this gives a schedule
  // that a device can take, with each counter's changes in the order in which they took effect. Ties go by
  // rank and then id, but in Phase::kServing first by the version of the counter.
  int32_t time = 0;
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

// One counter of one rank.
struct CounterId {
  Memory memory;
  int64_t index = 0;  // row-major in the shape of its Declare
  auto operator<=>(const CounterId&) const = default;
};

// The index of a counter that is an ir::Word has the offset of its bytes, and above that the number of plain
// writes that have made it start afresh. Each of those begins another counter, since a write that is not
// ordered with all the uses of the word is a race.
inline constexpr int kWordOffsetBits = 36;
inline int64_t offset_of_word(int64_t index) { return index & ((int64_t{1} << kWordOffsetBits) - 1); }
inline int64_t index_of_word(int64_t offset, int64_t restarts) {
  return restarts << kWordOffsetBits | offset;
}

// An event's read or write of a box, which is one Interval for each dimension and is never empty. Only memory
// in which a race is possible has accesses. An access in an event with no statement is the host reading an
// output as the launch ends.
struct Access {
  enum class Mode : uint8_t {
    kRead,
    kWrite,
    kAdd,  // this and the next two are atomic updates of data
    kMaximum,
    kMinimum,
    kPoll,
    kDeviceUpdate,  // an update of data that is atomic only for its own rank's device
    kWordRead,      // this and the next two are the bytes behind a use of an ir::Word
    kWordUpdate,
    kWordStore,  // see ir::Word::Sharing::kSpins
  };
  static constexpr size_t kModes = 10;
  EventId event = 0;
  Memory memory;
  Mode mode = Mode::kRead;
  uint8_t dimensions = 0;
  uint32_t first_interval = 0;  // in Trace::intervals
};

// What an event does with a counter. It has at most one use.
struct CounterUse {
  enum class Kind : uint8_t {
    kAdd,  // a signal
    kSet,  // a signal, a store, or a clear
    kWait,
    kLoad,
    kFetchAdd,
    kExchange,
    kCompareExchange,
  };
  EventId event = 0;
  Memory memory;
  int64_t index = 0;  // row-major in the shape of its Declare
  Kind kind = Kind::kAdd;
  ir::Comparison comparison = ir::Comparison::kAtLeast;  // this and the next three are as in an ir::Wait
  bool reset = false;
  bool take = false;
  bool any = false;
  ir::Ordering ordering;
  // It is the last read of an iteration that changed nothing, after which its agent waited for a change.
  bool ends_idle_iteration = false;
  // How many changes of the counter came before it. A read may be stale, so this is the only record of which
  // value it got. It is kNone where the order of the events tells.
  int32_t version = ir::kNone;
  // For an atomic that changed nothing: the event which a fence would have made its change land after.
  EventId fence = ir::kNone;
  int64_t value = 0;     // that it adds, sets or waits for
  int64_t expected = 0;  // by a kCompareExchange
  int64_t seen = 0;      // what it read
  int64_t initial = 0;   // what its counter held before any use
  // Tells it from the other uses of its counter, in a way that is the same on every schedule on which its
  // agent comes to it by the same path.
  uint64_t name = 0;

  CounterId counter() const { return {memory, index}; }
  bool reads() const { return kind != Kind::kAdd && kind != Kind::kSet; }
  bool adds() const { return kind == Kind::kAdd || kind == Kind::kFetchAdd || take; }
  // What it leaves in a counter that holds `held`. Nothing if that counts as no change: it only reads, it
  // adds 0, or it is an atomic that writes back what it read.
  std::optional<int64_t> leaves(int64_t held) const;
  bool changed() const { return leaves(seen).has_value(); }  // its counter, in the run
};

// Something that is true of the value which a use read: a formula of that value gives `result`.
struct Condition {
  int32_t use = 0;  // in Trace::counter_uses
  // If true, the use is a spin and `result` means nothing. The spin passes over any value for which the
  // formula gives 0, unless it would change that value. Otherwise the program has relied on the result, so it
  // may do something else with a value that gives another.
  bool ends_spin = false;
  int64_t result = 0;
  Formula formula;
  FLOWVERIFY_FIELDS(use, ends_spin, result, formula)
};

// The counters among which a `wait_any` that finished could choose.
struct Candidates {
  int32_t use = 0;
  std::vector<int64_t> indices;
  FLOWVERIFY_FIELDS(use, indices)
};

// One write of a window that is polled.
struct Store {
  int32_t rank = ir::kNone;  // kNone for what the window held at the start
  int32_t access = 0;        // in that rank's Trace::accesses
  int32_t turn = ir::kNone;  // how many of the window's writes landed before it
};

// What a write has to do with a poll of the same elements.
struct Sighting {
  enum class Kind : uint8_t {
    kSeen,        // the poll finished on it, for all the elements that the two share
    kPartlySeen,  // the same, except for elements that a later write has replaced
    kOld,         // it meets the poll's test too, and `replacement` had replaced it
    kUnmet,       // in a stuck run, it is the last write of an element that does not meet the test
  };
  int32_t poll = 0;  // in Trace::accesses
  Kind kind = Kind::kSeen;
  Store store;
  Store replacement;
  int64_t element = 0;  // an example, as a row-major position in the poll's box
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
  Bulk<CounterUse> counter_uses;       // also in the order of their events
  std::vector<Bypass> bypasses;        // the first 64 of each statement and condition
  std::vector<Binding> bindings;       // in their order
  std::vector<Condition> conditions;   // in the order of their uses
  std::vector<Candidates> candidates;  // likewise
  std::vector<Sighting> sightings;     // in the order of their polls
  std::vector<Fault> faults;
  // One for each agent of a stuck run, except those that are waiting for the end of a Parallel.
  std::vector<Stop> stops;
  FLOWVERIFY_FIELDS(rank, ending, events, edges, scopes, accesses, intervals, counter_uses, bypasses,
                    bindings, conditions, candidates, sightings, faults, stops)

  std::span<const EventId> after(EventId event) const {
    const uint32_t begin = event == 0 ? 0 : events[event - 1].after_end;
    return std::span(edges).subspan(begin, events[event].after_end - begin);
  }
  const CounterUse* counter_use(EventId event) const;  // null if it has none
  std::span<const Condition> conditions_of(const CounterUse& use) const;
  std::span<const int64_t> candidates_of(const CounterUse& wait_any) const;  // which must have finished
  Box box(const Access& access) const {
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
// "inbox[1, 0:8]". A box of a window of bytes is given as the elements that it touches.
std::string describe_elements(const ir::Buffer& buffer, Box box);

}  // namespace flowverify::trace
