#pragma once

// Tries every schedule of a small leaf on one vector core. It shares no code with the checks that it judges.

#include <cstdint>
#include <vector>

namespace flowverify::pipe_explorer {

inline constexpr int kPipes = 3;

struct Item {
  enum class Kind : uint8_t { kInstruction, kSet, kWait, kBarrier };
  Kind kind = Kind::kInstruction;
  int pipe = 0;

  int other_pipe = 0;  // of a flag
  int id = 0;

  // Of an instruction. It reads the results of those items, and writes its own to a slot of memory, if any.
  std::vector<int> reads;
  int slot = -1;
};

// Whether no schedule hangs, ends with a flag set, lets an instruction read anything but its makers' results,
// or runs two instructions at once on one slot that either writes. Two writes on one pipe land in order.
bool is_sound(const std::vector<Item>& items, bool pipes_overlap);

}  // namespace flowverify::pipe_explorer
