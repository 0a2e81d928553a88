#pragma once

// Tiny programs with atomics, spins, polls and queues. The explorer runs them as they are, and the product
// runs them as `.fv` text.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace flowverify::word_judge {

inline constexpr int kMostRanks = 3;
inline constexpr int kMostLaunches = 4;
inline constexpr int kMostVariables = 48;
inline constexpr int kCounters = 10;  // on each rank
inline constexpr int kElements = 12;  // of each tensor
inline constexpr int kLongestSlice = 4;
inline constexpr int kNone = -1;

// constant + (factor * variable + per_launch * launch + turn) % modulus. A modulus of 0 stands for none.
struct Number {
  Number(int constant = 0) : constant(constant) {}

  bool is_constant() const { return variable == kNone && per_launch == 0; }
  int evaluate(int value_of_variable, int launch) const;

  int constant;
  int variable = kNone;
  int factor = 1;
  int per_launch = 0;
  int turn = 0;
  int modulus = 0;
};

enum class Comparison : uint8_t { kEqual, kUnequal, kBelow, kAtMost, kAbove, kAtLeast };

bool holds(int left, Comparison comparison, int right);

struct Test {
  Comparison comparison = Comparison::kEqual;
  Number bound;
};

// All tensors hold `i32`s that start at 0, unless the program says otherwise for the polled window.
enum class Memory : uint8_t {
  kCounter,
  kWindow,
  kPolled,  // the only window that polls read
  kBuffer,  // a local tensor, which is new in each launch
};

inline int size_of(Memory memory) { return memory == Memory::kCounter ? kCounters : kElements; }

// Consecutive counters or elements on one rank.
struct Slice {
  Memory memory = Memory::kCounter;
  Number first;
  Number rank;
  int count = 1;
};

enum class Order : uint8_t { kAcquireRelease, kRelaxed, kAcquire, kRelease };
enum class Scope : uint8_t { kSystem, kDevice };
enum class Finish : uint8_t { kLeave, kTake, kReset };  // what a wait does to its counter

enum class Kind : uint8_t {
  // These use the counters in `target`. An atomic with a `test` spins until what it reads meets the test.
  kSignalAdd,
  kSignalSet,
  kClear,
  kWait,
  kWaitAny,
  kLoad,
  kStore,
  kFetchAdd,
  kExchange,
  kCompareExchange,

  // These use the elements in `target`.
  kPut,  // writes `local` there, or else `value`
  kGet,  // copies them to `local`
  kRead,
  kWrite,
  kPoll,

  kMemoryFence,
  kFence,
  kQuiet,
  kBarrier,
  kSync,
  kAssert,      // `value` must meet `test`
  kIf,          // runs the first of two blocks if `value` meets `test`, and else the second
  kParallel,    // runs each block as an agent
  kSpinBoth,    // one loop over the two spins of its block, which ends when a load and then the other succeed
  kSpinEither,  // one loop over the two spinning loads of its block, which ends when either succeeds

  // Only flattened code has these.
  kJump,
  kJoin,
  kEnd,
};

struct Op;
using Block = std::vector<Op>;

struct Op {
  Kind kind = Kind::kMemoryFence;
  Slice target;
  std::optional<Slice> local;
  Number value;
  Number expected;  // by a compare-exchange
  std::optional<Test> test;
  Finish finish = Finish::kLeave;
  Order order = Order::kAcquireRelease;
  Scope scope = Scope::kSystem;
  bool async = false;
  int queue = kNone;
  int result = kNone;  // the variable that keeps what it gives; of a slice, that is the first element
  std::vector<Block> blocks;
  int line = 0;  // in the text
};

struct Program {
  std::vector<Block> ranks;
  int launches = 1;
  int first_polled_value = 0;
  bool atomic_pairs = false;  // the polled window is declared `atomic 8`
};

inline bool uses_counter(Kind kind) { return kind <= Kind::kCompareExchange; }
inline bool is_signal(Kind kind) { return kind == Kind::kSignalAdd || kind == Kind::kSignalSet; }
inline bool is_wait(Kind kind) { return kind == Kind::kWait || kind == Kind::kWaitAny; }
inline bool is_atomic(Kind kind) { return kind >= Kind::kLoad && kind <= Kind::kCompareExchange; }
inline bool is_update(Kind kind) { return kind >= Kind::kFetchAdd && kind <= Kind::kCompareExchange; }
inline bool gives_value(Kind kind) {
  return is_wait(kind) || is_update(kind) || kind == Kind::kLoad || kind == Kind::kRead ||
         kind == Kind::kPoll;
}

// Whether its agent goes on before it has finished.
inline bool stays_in_flight(const Op& op) { return op.async || is_signal(op.kind); }

// The `.fv` text. Also numbers the ops' lines.
std::string write_out(Program& program);

}  // namespace flowverify::word_judge
