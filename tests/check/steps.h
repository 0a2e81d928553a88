#pragma once

// A protocol with its launches, loops, agents and branches unrolled into steps. This holds what the text of
// the program says about order. What depends on the schedule is left to the explorer.

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <vector>

#include "protocol.h"

namespace flowverify::judge {

inline constexpr size_t kMostSteps = 128;
using StepSet = std::bitset<kMostSteps>;

// The elements of one tensor that a step touches.
struct Touch {
  enum class Mode : uint8_t { kRead, kWrite, kAdd };
  int tensor = 0;  // distinct for each rank's copy, and for each launch's or agent's own local tensor
  std::bitset<kRows * kColumns> elements;
  Mode mode = Mode::kRead;
  bool from_issue = false;  // a put may read its source at once, even while a fence keeps it from landing
};

// One run of an op, or its part for one peer. A step is first issued, and finishes at some later time.
struct Step {
  Op::Kind kind = Op::Kind::kCompute;  // never one with a body; a barrier is a kQuiet and then a kBarrier
  int line = 0;
  int rank = 0;
  int target = 0;  // the rank whose window or counter it uses
  int word = 0;    // its counter or its slot of a mailbox, numbered over all ranks
  int value = 0;
  bool reset = false;
  std::vector<Touch> touches;

  // It can be issued when the first of these have finished and the second have been issued.
  StepSet after_finished;
  StepSet after_issued;

  int crew = kNoId;   // the run of an outermost `parallel` that it is part of
  int party = kNoId;  // of a barrier or a sync, in Unrolled::parties
  int member = 0;     // its place in that party

  // Code that depends on a load is unrolled once for each value. When the load gives a value, these steps,
  // which stand for the other values, will never run.
  std::array<StepSet, kMailValues> ruled_out;
};

inline constexpr int kCounterWords = 2 * kCounters * kMostRanks;
inline constexpr int kMailWords = kMailSlots * kMostRanks;

// Those who meet: the agents of one run of a `parallel`, or the ranks of a group. For each, its steps that do
// so.
using Party = std::vector<StepSet>;

struct Unrolled {
  std::vector<Step> steps;
  std::vector<Party> parties;
};

// Nothing if there would be more than kMostSteps.
std::optional<Unrolled> unroll(const Protocol& protocol);

}  // namespace flowverify::judge
