#pragma once

// A program with its launches, branches and agents flattened into one list of instructions. Each instruction
// belongs to one agent of one launch, and only a spin runs more than once.

#include <bitset>
#include <cstdint>
#include <vector>

#include "program.h"

namespace flowverify::word_judge {

// A word is one counter of one rank, and a cell is one element of a tensor. Both are locations, and the
// words are numbered first.
inline constexpr int kWords = kMostRanks * kCounters;
inline constexpr int kCellsOfRank = (2 + kMostLaunches) * kElements;
inline constexpr int kLocations = kWords + kMostRanks * kCellsOfRank;

int location_of(Memory memory, int rank, int launch, int index);

// A bit for each word, agent or flight.
using Mask = uint32_t;
inline constexpr int kMaskBits = 32;
static_assert(kWords <= kMaskBits);
inline Mask bit(int index) { return Mask{1} << index; }

// Thrown when a program needs more of something than the machine has room for.
struct TooLarge {};

struct Instruction {
  Op op;  // without its blocks
  int rank = 0;
  int launch = 0;
  int agent = 0;
  Mask lineage = 0;  // its agent, and those that wait for that agent to end

  // Where a kJump, a false kIf or a kParallel goes on. The first load of a kSpinEither goes there when it
  // succeeds, and the second spin of a kSpinBoth when it changes its word and yet fails.
  int jump = kNone;
  bool tries_once = false;  // it is the first load of a kSpinEither

  Mask crew = 0;            // the agents that meet at a kSync, kBarrier or kJoin
  std::vector<int> starts;  // of the agents of a kParallel
  int flight = kNone;       // its place in State::flights, if it stays in flight

  // The words that the agent, or one that it starts, may use from here on, and those that they may change
  // before the next barrier.
  Mask uses_ahead = 0;
  Mask changes_ahead = 0;
};

struct Code {
  std::vector<Instruction> instructions;
  std::vector<int> starts;   // of each rank's first agent, whose number is the rank's
  std::vector<int> flights;  // the instruction of each
  int agents = 0;

  std::bitset<kLocations> polled;  // the cells that a poll may read
  Mask stored = 0;                 // the words that a store, a clear or a signal may set
  Mask scoped = 0;                 // the words that may be used at device scope, and by two ranks
  int first_polled_value = 0;
  bool atomic_pairs = false;
};

Code flatten(const Program& program);

}  // namespace flowverify::word_judge
