#pragma once

// A kernel, for one number of ranks. Every rank runs it.
//
// Storage and order are kept apart. Operands name boxes of buffers, so a view is no statement and costs
// nothing. Tokens carry the dependencies. Scalars, buffers and tokens are variables of the whole program: a
// statement sees what they hold when control reaches it, however much later it runs.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "base/finding.h"
#include "ir/address_space.h"
#include "ir/expr.h"
#include "ir/folded.h"
#include "ir/location.h"
#include "ir/operation.h"
#include "ir/probe.h"
#include "ir/words.h"
#include "tensor/dtype.h"

namespace flowverify::ir {

using BufferId = int32_t;
using ScalarId = int32_t;
using TokenId = int32_t;
using StatementId = int32_t;
using Block = std::vector<StatementId>;

struct Buffer {
  enum class Kind : uint8_t {
    kLocal,
    kWindow,    // on every rank of `group`; its shape is constant
    kCounters,  // a window of counters, which only Signal, Wait, Atomic and Clear may name
  };
  std::string name;  // for messages; several buffers may have the same
  Kind kind = Kind::kLocal;
  DType type = DType::kF32;
  int32_t group = 0;
  // For a window that a runtime takes from a pool which it never clears. Data then starts afresh in each
  // launch, and counters must end at 0. A program that has one ends each launch but the last with a Barrier.
  bool pooled = false;
  // For a window that each rank cuts from a ring of its own, one for each group and kind: the bytes that it
  // takes. The ranks of a part must then declare the same such windows in the same order. Otherwise it is 0.
  int64_t ring_bytes = 0;
  // What the front end has to add to a finding: for a window to an uninitialized read, for counters to a
  // leftover signal, and for a local buffer to a race.
  std::vector<std::string> notes;
  // Its author was promised more order than the runtime gives. A compiler may yet make up for that, when it
  // puts operations into one task.
  bool order_is_provisional = false;
  // For a window, the size of the aligned units of a put that land together. It is a multiple of the size of
  // an element, or 0 if each element lands by itself.
  int32_t atomic_bytes = 0;
  // For a window of bytes in the program's address space, the size of the elements that its author sees in
  // it. Its last dimension is that many times as long as the author's. It is 0 for any other buffer.
  int32_t element_bytes = 0;
  // For counters that a front end has made up: what its author calls their signals and waits, such as
  // "barrier".
  std::string stands_for;
  FLOWVERIFY_FIELDS(name, kind, type, group, pooled, ring_bytes, notes, order_is_provisional, atomic_bytes,
                    element_bytes, stands_for)
};

struct Axis {
  ExprId offset = kNone;
  ExprId extent = kNone;  // in elements taken; kNone takes one and drops the dimension
  ExprId step = kNone;    // positive; kNone is 1
};

// A box of a buffer. Its extents are the valid ones: padding is never an operand. A negative extent is 0.
struct Region {
  BufferId buffer = kNone;
  std::vector<Axis> axes;     // one for each dimension, or none for all of the buffer
  std::vector<ExprId> frame;  // if given, `axes` address the buffer's leading elements as this dense shape;
                              // only for a local buffer
  FLOWVERIFY_FIELDS(buffer, axes, frame)
};

// A number used as a tensor with no dimensions: the value of `expr`, or `literal` if that is kNone.
struct Number {
  DType type = DType::kF32;
  ExprId expr = kNone;
  double literal = 0;
  FLOWVERIFY_FIELDS(type, expr, literal)
};

using Operand = std::variant<Region, Number>;

// Statements that do work. Each starts when what it depends on has finished.

struct Compute {
  OperationId operation = 0;
  std::vector<Operand> inputs;
  std::vector<Region> outputs;
  Attributes attributes;
  FLOWVERIFY_FIELDS(operation, inputs, outputs, attributes)
};

// A put or a get. Both sides have one element type, and the same extents apart from those of 1.
// A peer is a position in the caller's part of the window's group.
struct Transfer {
  enum class Kind : uint8_t { kPut, kPutAdd, kGet };
  Kind kind = Kind::kPut;
  Region local;
  Region remote;
  ExprId peer = kNone;
  bool async = false;
  // If `local` is a rearranged copy that stands for a view, the elements behind that view. A device reads
  // those until the put has landed.
  std::optional<Region> viewed;
  ExprId queue = kNone;  // only of an async put; see Signal::queue
  FLOWVERIFY_FIELDS(kind, local, remote, peer, async, viewed, queue)
};

// Zeroes data or counters on this rank.
struct Clear {
  Region region;
  FLOWVERIFY_FIELDS(region)
};

// Signal and Wait act on each counter of their region apart.
struct Signal {
  Region counters;
  ExprId peer = kNone;  // kNone is every rank of the part, this one too
  bool set = false;     // else it adds
  ExprId value = kNone;
  Ordering ordering;
  // What one rank issues on one queue to one rank lands in the order of issue. Only in sequential order.
  ExprId queue = kNone;
  FLOWVERIFY_FIELDS(counters, peer, set, value, ordering, queue)
};

// Dataflow order has only waits for kAtLeast and kEqual, with `reset` or with nothing else.
struct Wait {
  Region counters;
  Comparison comparison = Comparison::kAtLeast;
  ExprId value = kNone;
  bool reset = false;  // it sets the counter to 0 as it finishes
  bool take = false;   // it subtracts `value` as it finishes; only with kAtLeast, and not with `reset`
  bool any = false;    // it waits for any one of the counters, and not for each
  // With `any` this gets the counter's row-major position in the region. Otherwise it gets the value that was
  // seen, and the region is one counter.
  ScalarId result = kNone;
  Ordering ordering;
  FLOWVERIFY_FIELDS(counters, comparison, value, reset, take, any, result, ordering)
};

// Which of an agent's threads run a statement: the one of this index, or else one of these. See
// ThreadBarrier.
using Threads = int32_t;
inline constexpr Threads kEveryThread = -1;
inline constexpr Threads kSomeThreads = -2;   // not all, and it is not known which
inline constexpr Threads kThreadOfLane = -3;  // the one whose index is that of the innermost Parallel

// An integer in the address space, which an Atomic uses as a counter. It starts with what its bytes hold, and
// again after each plain write of them. Values are those of a signed integer of its size.
struct Word {
  // Which other accesses of the same bytes it may meet in any order, without a race.
  enum class Sharing : uint8_t {
    kAtomics,  // all the uses of words
    kSpins,    // only those that change nothing. It is a plain store, which a spin may wait for
    kNothing,  // it is atomic only among the threads of its own agent
  };
  // When it takes effect. The last two are signals, which stay in flight, and only store or add.
  enum class Timing : uint8_t {
    kAtOnce,
    kLater,
    kAfterLastCopy,  // it lands after the agent's latest Copy has
  };
  ExprId address = kNone;
  int32_t bytes = 4;
  Sharing sharing = Sharing::kAtomics;
  Timing timing = Timing::kAtOnce;
  Threads threads = kEveryThread;
  FLOWVERIFY_FIELDS(address, bytes, sharing, timing, threads)
};

// Acts on one counter of a peer, and has finished when its agent goes on. Only in sequential order.
struct Atomic {
  enum class Kind : uint8_t { kLoad, kStore, kFetchAdd, kExchange, kCompareExchange };
  Kind kind = Kind::kLoad;
  Region counter;
  ExprId peer = kNone;
  ExprId value = kNone;     // to store or to add; a kLoad has none
  ExprId expected = kNone;  // of a kCompareExchange
  ScalarId result = kNone;  // gets what the counter held before; a kStore has none
  Ordering ordering;
  std::optional<Word> word;  // in place of `counter` and `peer`
  bool reads() const { return kind != Kind::kStore; }
  bool writes() const { return kind != Kind::kLoad; }
  FLOWVERIFY_FIELDS(kind, counter, peer, value, expected, result, ordering, word)
};

// In the order of Atomic::Kind.
inline constexpr std::array<std::string_view, 5> kAtomicNames{"load", "store", "fetch_add", "exchange",
                                                              "compare_exchange"};

constexpr std::string_view atomic_name(Atomic::Kind kind) { return kAtomicNames[static_cast<size_t>(kind)]; }

// An acquire and release fence. Only in sequential order.
struct MemoryFence {
  bool system = true;  // else its scope is its own rank's device
  Threads threads = kEveryThread;
};

// In a program that has this statement, an agent stands for many threads, as a block of a GPU does. They meet
// here, and not at the end of their agent. In between, a thread follows only its own statements. A Load or a
// Store of every thread is shared out among them, so it follows those before it, but no single thread follows
// it. So without this statement, a release does not cover the stores before it, and an acquire does not hold
// back the loads after it.
struct ThreadBarrier {};

// The addresses of a tensor's elements, which are called its lanes. The lane at `index` is at
// `base + sum(index * strides) + offsets[index]`, all in bytes. It is left out if its `mask` is false.
struct Pointers {
  ExprId base = kNone;
  std::vector<ExprId> shape;
  std::vector<ExprId> strides;    // one for each dimension, or none if they are all 0
  std::optional<Region> offsets;  // of i64. This and the mask are broadcast to `shape`
  std::optional<Region> mask;     // of bool
  Threads threads = kEveryThread;
  bool are_multicast = false;  // only for a Store. No other pointers may name a Multicast
  int32_t vector_bytes = 1;  // the lanes of the last axis form one access of this size, and are aligned to it
  FLOWVERIFY_FIELDS(base, shape, strides, offsets, mask, threads, are_multicast, vector_bytes)
};

// Load, Store and Copy reach any rank's memory through the address space. They are only for sequential order.
struct Load {
  // As in a Poll, it first waits until each lane's bits are, or are not, these. The lanes are on this rank.
  struct Until {
    ExprId bits = kNone;
    bool equal = false;
    FLOWVERIFY_FIELDS(bits, equal)
  };
  Pointers from;
  Region output;                 // gives the type of the lanes. It is shaped like a Compute's output
  std::optional<Operand> other;  // for the lanes that are left out. Without it they are zeros
  std::optional<Until> until;
  FLOWVERIFY_FIELDS(from, output, other, until)
};

// It has landed when its agent goes on. Lanes at one address take effect in row-major order.
struct Store {
  // All but the first update each lane in one step, so two of them do not race.
  enum class Combine : uint8_t { kReplace, kAdd, kMaximum, kMinimum, kAnd, kOr, kXor };
  Pointers to;
  Operand value;  // gives the type of the lanes, and is broadcast to their shape
  Combine combine = Combine::kReplace;
  bool system = true;  // else such an update is one step only for its own rank's device
  FLOWVERIFY_FIELDS(to, value, combine, system)
};

// Copies consecutive bytes, as a library of one-sided transfers does.
struct Copy {
  // What has happened when its agent goes on. The rest is in flight, as for an async Transfer.
  enum class Done : uint8_t { kNothing, kReading, kAll };
  ExprId from = kNone;
  ExprId to = kNone;
  ExprId bytes = kNone;
  Done done = Done::kAll;
  Threads threads = kEveryThread;  // each of them copies all the bytes
  FLOWVERIFY_FIELDS(from, to, bytes, done, threads)
};

// Waits until the bits of each element of this rank's window are, or are not, those of `value`, and then
// copies the elements. Only in sequential order.
struct Poll {
  Region window;
  bool equal = false;
  Operand value;  // one element of the window's type
  Region output;  // of the window's type. It is shaped like a Compute's output
  FLOWVERIFY_FIELDS(window, equal, value, output)
};

struct Fence {};

// In dataflow order, a Quiet or a Barrier follows every earlier statement and precedes every later one.
struct Quiet {};
struct Barrier {
  int32_t group = 0;
};

// The agents of the innermost Parallel meet: each goes on when all have come to a Sync.
struct Sync {};

// Only hands its `after` on to its `gives`.
struct Join {};

// For a runtime that passes tensors on region by region. In dataflow order, one that `takes` also depends on
// each earlier one that does not, if their regions share an element. Otherwise it is a Join: it touches no
// data.
struct Handover {
  Region region;
  bool takes = false;
  FLOWVERIFY_FIELDS(region, takes)
};

// Shows a tensor of a compiler's graph to the run's observer, and changes nothing. Most such tensors are no
// statement's result, since a view or a move may cost no statement. Only a probed program has these.
struct Probe {
  Region region;
  ProbeLabel label;
  ProbeLayout<ExprId> layout;
  FLOWVERIFY_FIELDS(region, label, layout)
};

// For reference programs, on the ranks of the caller's part, P of them. Reductions fold in rank order.
struct Collective {
  enum class Kind : uint8_t {
    kAllGather,      // [...] to [P, ...]
    kAllToAll,       // [P, ...] to [P, ...]
    kAllReduce,      // [...] to [...]
    kReduceScatter,  // [P, ...] to [...]
  };
  Kind kind = Kind::kAllGather;
  Region input;
  Region output;
  int32_t group = 0;
  OperationId fold = kNone;  // a binary elementwise operation
  FLOWVERIFY_FIELDS(kind, input, output, group, fold)
};

// Statements that steer. They take effect as soon as control reaches them.

// The bits that each element of new storage starts with, in the low bytes. With none, it starts unwritten.
using Fill = std::optional<uint64_t>;
inline constexpr Fill kZeroFill = 0;

// Gives the variable new storage; for a window, the same new window on each rank that gets here as often.
// With no shape, it is shaped by the first Compute, get, Poll or Collective that writes it, through a region
// with no axes.
struct Declare {
  BufferId buffer = kNone;
  std::optional<std::vector<ExprId>> shape;
  Fill fill;  // counters always start at 0
  FLOWVERIFY_FIELDS(buffer, shape, fill)
};

// Makes `buffer` name the storage that `from` names now. Their kinds, types and groups are equal.
struct Alias {
  BufferId buffer = kNone;
  BufferId from = kNone;
};

// Empties the tokens in `gives`, then makes each stand for what those in `after` stood for.
struct Rebind {};

// For a runtime that tracks which elements its tasks use. In dataflow order, each later write to the storage
// that `buffer` names now also depends on the statements before this one that use the same elements. The
// exception is two writes that each come after a `parallel` Interlock, which are left unordered.
struct Interlock {
  BufferId buffer = kNone;
  bool parallel = false;
  bool only_writes = false;  // earlier reads hold back nothing
  FLOWVERIFY_FIELDS(buffer, parallel, only_writes)
};

// In Assign, For, While and If, an expression that reads a tensor stops control until `after` has finished.
// What a For, While or If holds then depends on that too.
struct Assign {
  ScalarId scalar = kNone;
  ExprId value = kNone;
};

struct For {
  ScalarId index = kNone;
  ExprId begin = kNone;
  ExprId end = kNone;
  ExprId step = kNone;
  bool barrier = false;  // starts only when all before it on this rank has finished
  Block body;
  // What messages call the index, if not by its scalar's name. They leave it out if this is empty.
  std::optional<std::string> label;
  FLOWVERIFY_FIELDS(index, begin, end, step, barrier, body, label)
};

// One agent, which is a thread of control, for each index from `begin` below `end`. They start after what
// precedes the statement, and what follows it comes after all of them. Each has its own copy of the
// variables, so it shares the storage that they name but cannot rebind them for others. Only in sequential
// order. No Jump leaves it, and it holds no Barrier, no Collective and no Declare of a window.
struct Parallel {
  ScalarId index = kNone;
  ExprId begin = kNone;
  ExprId end = kNone;
  Block body;
  FLOWVERIFY_FIELDS(index, begin, end, body)
};

struct While {
  ExprId condition = kNone;
  Block body;
  FLOWVERIFY_FIELDS(condition, body)
};

struct If {
  // What it is to the source's author. Coverage leaves out those that a front end has made up.
  enum class Role : uint8_t {
    kMadeUp,
    kBranch,
    kLoopTest,  // it leaves the loop around it when that loop's condition fails
  };
  ExprId condition = kNone;
  Block then;
  Block otherwise;
  // It only gives each rank its own kernel, so no message may blame a rank for skipping the other side.
  bool chooses_kernel = false;
  Role role = Role::kMadeUp;
  FLOWVERIFY_FIELDS(condition, then, otherwise, chooses_kernel, role)
};

struct Call {
  int32_t body = 0;
};

// kReturn leaves the innermost Call, or else the launch.
struct Jump {
  enum class Kind : uint8_t { kBreak, kContinue, kReturn };
  Kind kind = Kind::kReturn;
};

// Reports a failed assertion, or what an importer found wrong with a graph, if control gets here. The run
// goes on.
struct Fail {
  FindingKind kind = FindingKind::kOutOfBounds;
  std::string message;
  FLOWVERIFY_FIELDS(kind, message)
};

using Action =
    std::variant<Compute, Transfer, Clear, Signal, Wait, Fence, Quiet, Barrier, Sync, Join, Collective,
                 Declare, Alias, Rebind, Interlock, Assign, For, Parallel, While, If, Call, Jump, Fail,
                 Handover, Probe, Atomic, MemoryFence, Poll, ThreadBarrier, Load, Store, Copy>;

struct Statement {
  Action action;
  Location where;
  // In dataflow order, a statement depends on all that has given to a token in `after` since its last Rebind,
  // and on nothing else. That must cover the tensors that it or its expressions read.
  std::vector<TokenId> after;
  std::vector<TokenId> gives;
  FLOWVERIFY_FIELDS(action, where, after, gives)
};

Threads threads_of(const Action& action);

// The blocks that a statement itself holds. The block that a Call runs belongs to its Body.
std::vector<const Block*> blocks_in(const Statement& statement);
std::vector<Block*> blocks_in(Statement& statement);

// What a Call runs. What it writes to its outputs is compared between stages, by the two names.
struct Body {
  struct Output {
    std::string name;
    BufferId buffer = kNone;
    bool is_scratch = false;  // nothing reads it once the call has ended, so a pass may drop stores to it
    FLOWVERIFY_FIELDS(name, buffer, is_scratch)
  };
  std::string name;
  Block block;
  std::vector<Output> outputs;
  std::string label;  // what messages call it, if the author did not choose its name
  FLOWVERIFY_FIELDS(name, block, outputs, label)
};

struct Argument {
  enum class Role : uint8_t {
    kIn,
    kOut,  // starts unwritten
    kInOut,
  };
  std::string name;
  BufferId buffer = kNone;
  Role role = Role::kIn;
  std::vector<int64_t> shape;  // kUnknownSize where ranks differ
  // The position of an earlier argument whose storage this one's buffer names, in that one's shape. The two
  // have one type, one role and equally many elements, and the earlier one has no `same_as`. An Interlock or
  // a Handover takes them for two tensors.
  int32_t same_as = kNone;
  std::vector<int32_t>
      only_read_on;  // the ranks whose kernel does not write it, if others have one that does
  FLOWVERIFY_FIELDS(name, buffer, role, shape, same_as, only_read_on)
};

struct Group {
  std::string name;
  std::vector<std::vector<int32_t>> parts;  // a partition of the ranks
  FLOWVERIFY_FIELDS(name, parts)
};

// Something in the source that cannot be run. A program that has any is not run.
struct Unsupported {
  std::string what;
  Location where;
  FLOWVERIFY_FIELDS(what, where)
};

enum class Pipe : uint8_t { kScalar, kVector, kCube, kMteIn, kMteOut, kMte1, kFix };

// What a compiler called a statement. Reports use it, and it has no effect on a run.
struct Origin {
  struct Tensor {
    int64_t id = kNone;  // the same tensor keeps its id from stage to stage
    int64_t storage = kNone;
  };
  std::string opcode;
  int64_t id = kNone;
  int32_t function = kNone;  // in Provenance::functions
  Pipe pipe = Pipe::kScalar;
  int64_t cycles = 0;  // 0 if none was recorded
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  FLOWVERIFY_FIELDS(opcode, id, function, pipe, cycles, inputs, outputs)
};

struct Provenance {
  struct Function {
    std::string name;
    int64_t id = kNone;
    std::string hash;
    std::string function_type;
    std::string graph_type;
    int32_t root = kNone;  // of a leaf
    FLOWVERIFY_FIELDS(name, id, hash, function_type, graph_type, root)
  };
  std::vector<Function> functions;
  std::vector<Origin> origins;  // one for each statement, or none at all
  FLOWVERIFY_FIELDS(functions, origins)
};

enum class Order : uint8_t {
  kSequential,  // each statement depends on the one before, as in OpenSHMEM; tokens are ignored
  kDataflow,
};

// What the source's language can say, so that messages give only advice that its author can follow. The
// defaults are those of `.fv`.
struct Language {
  bool waits_at_least = true;       // a wait can be for `>=`
  bool has_quiet = true;            // and `fence`
  std::string reset = "reset";      // what makes a wait set its counter to 0
  std::string barrier = "barrier";  // of ranks
  std::string dependencies;         // where a transfer, a signal, a wait or a clear lists what it follows
  std::string tiling;  // what sets the tile shape, if a signal and a wait use one counter for each tile
  std::string thread_barrier;  // what makes an agent's threads meet, if it has several
  bool has_sync = true;        // and `memory_fence`
  FLOWVERIFY_FIELDS(waits_at_least, has_quiet, reset, barrier, dependencies, tiling, thread_barrier, has_sync)
};

struct Program {
  std::string name;
  int32_t ranks = 1;
  Order order = Order::kSequential;
  std::vector<std::string> files;  // never empty
  // Where a loop was unrolled before the front end saw it, the statements of several iterations have one
  // line. These labels tell them apart, as "peer = 2" does. They are in the source's order of running.
  std::vector<std::string> repeats;
  // The calls that a front end has inlined, each with the place of its own caller, which comes earlier here.
  std::vector<Location> callers;
  Language language;
  AddressSpace address_space;
  std::vector<Group> groups;
  std::vector<Argument> arguments;
  std::vector<Buffer> buffers;
  std::vector<std::string> scalars;  // their names
  int32_t tokens = 0;                // how many; each starts empty
  Exprs exprs;
  std::vector<Statement> statements;  // each is in one block
  std::vector<Body> bodies;           // none calls itself, directly or not
  Block main;
  std::vector<Unsupported> unsupported;
  Folded folded;
  Provenance provenance;  // last, since two programs that differ only here are the same program
  FLOWVERIFY_FIELDS(name, ranks, order, files, repeats, callers, language, address_space, groups, arguments,
                    buffers, scalars, tokens, exprs, statements, bodies, main, unsupported, folded,
                    provenance)
};

// The inlined calls that led to a place, as in Site::calls.
std::string describe_calls(const Program& program, Location where);

}  // namespace flowverify::ir
