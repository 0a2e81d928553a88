#pragma once

// Tiny programs, which the explorer runs as they are and the product runs as `.fv` text.

#include <cstdint>
#include <string>
#include <vector>

namespace flowverify::judge {

inline constexpr int kMostRanks = 4;
inline constexpr int kRows = 2;  // with kColumns, the shape of every tensor but the mailbox
inline constexpr int kColumns = 8;
inline constexpr int kCounters = 4;  // on each rank, and as many again in its team

// The mailbox is a window whose values steer control. Each of its slots holds a number below kMailValues.
inline constexpr int kMailSlots = 2;
inline constexpr int kMailValues = 3;

inline constexpr int kNoId = -1;
inline constexpr int kFirstMailSlot = -2;  // as a variable: the statement reads that slot by itself
inline constexpr int kEveryRank = -1;      // as the peer of a signal

inline constexpr int kEndOfLaunch = 0;  // as a line: where the outputs are read

// constant + factor * ((variable + turn) % modulus) + per_launch * launch. A modulus of 0 stands for none.
struct Number {
  Number(int constant = 0) : constant(constant) {}

  int constant;
  int variable = kNoId;  // the id of a kParallel or kFor around it, or of an earlier kLoad
  int factor = 1;
  int turn = 0;
  int modulus = 0;
  int per_launch = 0;
};

Number variable(int id, int plus = 0);
Number modulo(int id, int modulus, int turn = 0);

struct Patch {
  int row = 0;
  int rows = 1;
  Number column;
  int columns = 1;
  int step = 1;  // between columns
};

enum class Memory : uint8_t {
  kFresh,  // a tensor that no other statement writes or reads
  kWindow,
  kBuffer,   // a local tensor of the launch
  kScratch,  // a local tensor of one agent of an outermost `parallel`, which the agents inside it share
  kOutput,
};

struct Op;
using Block = std::vector<Op>;

struct Op {
  enum class Kind : uint8_t {
    kPut,  // from `from` to the peer's window
    kPutAdd,
    kGet,      // from the peer's window to `to`
    kCompute,  // to = from + 1
    kClear,    // zeroes `to`
    kAdd,
    kSet,
    kZero,  // clears one of the rank's own counters
    kWaitAtLeast,
    kWaitEqual,
    kFence,
    kQuiet,
    kBarrier,
    kSync,
    kMail,      // puts `value` into a slot of the peer's mailbox
    kLoad,      // reads a slot of the rank's own mailbox into a variable
    kParallel,  // `value` agents run `body`
    kFor,       // runs `body` as often as `value` says
    kIf,        // runs `body` if `value` is `equals`, and else `otherwise`
  };
  Kind kind = Kind::kCompute;
  bool team = false;  // the window, counter or barrier is the team's, and the peer is a position in it
  Number peer;
  Patch patch;  // the same in every tensor that it touches
  Memory from = Memory::kFresh;
  Memory to = Memory::kFresh;
  bool async = false;
  int index = 0;  // of a counter, or of a slot of the mailbox
  Number value;
  bool reset = false;
  int equals = 0;
  Block body;
  Block otherwise;

  int id = kNoId;
  std::vector<int> after;                // in dataflow order, the ids of the ops whose tokens it takes
  Memory after_tensor = Memory::kFresh;  // and a local tensor that it takes as a token
  int line = 0;                          // in the text
};

struct Protocol {
  bool dataflow = false;
  int launches = 1;
  std::vector<std::vector<int>> teams;  // the parts of the group `team`, if there is one
  std::vector<Block> ranks;
};

inline bool is_put(Op::Kind kind) {
  return kind == Op::Kind::kPut || kind == Op::Kind::kPutAdd || kind == Op::Kind::kMail;
}
inline bool is_signal(Op::Kind kind) { return kind == Op::Kind::kAdd || kind == Op::Kind::kSet; }
inline bool is_wait(Op::Kind kind) { return kind == Op::Kind::kWaitAtLeast || kind == Op::Kind::kWaitEqual; }
inline bool has_peer(Op::Kind kind) { return is_put(kind) || is_signal(kind) || kind == Op::Kind::kGet; }
inline bool has_body(Op::Kind kind) {
  return kind == Op::Kind::kParallel || kind == Op::Kind::kFor || kind == Op::Kind::kIf;
}
inline bool is_local(Memory memory) { return memory != Memory::kFresh && memory != Memory::kWindow; }

// Whether a later op can name this one in its `after`.
bool gives_token(const Op& op);

// The ranks that `rank` can address, in the order of their positions: its team, or else all.
std::vector<int> peers_of(const Protocol& protocol, int rank, bool team);

// `block` and all the blocks inside it, each before those that it holds.
std::vector<Block*> blocks_in(Block& block);

// Removes each use of a token or variable that is out of scope, as moving or deleting an op can leave one.
void drop_dangling_names(Protocol& protocol);

// The `.fv` text. Also numbers the ops' lines.
std::string write_out(Protocol& protocol);

}  // namespace flowverify::judge
