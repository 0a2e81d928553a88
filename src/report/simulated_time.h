#pragma once

// Plays a stage's timelines on the cost model's machine. All times are in cycles.

#include <cstdint>
#include <vector>

#include "report/cost_model.h"
#include "results/model.h"

namespace flowverify::report {

struct EventRef {
  int32_t rank = ir::kNone;
  int32_t event = ir::kNone;
  auto operator<=>(const EventRef&) const = default;
};

inline constexpr double kNever = -1;

// The times of one event.
struct Slot {
  double ready = kNever;   // all that it depends on has finished
  double start = kNever;   // it has its pipe and its link; for a wait, its counter has reached the value
  double end = kNever;     // it leaves its pipe
  double finish = kNever;  // it has landed
  EventRef cause;          // what it waited for last
  ir::Pipe pipe = ir::Pipe::kScalar;
};

// A signal that helped to release a wait. The timeline draws an arrow for each.
struct Release {
  EventRef signal;
  EventRef wait;
};

struct Schedule {
  std::vector<std::vector<Slot>> slots;  // by rank and event
  std::vector<Release> releases;

  const Slot& operator[](EventRef at) const { return slots[at.rank][at.event]; }
};

// Each agent has pipes of its own, which run one event at a time, in the order in which they become ready.
// The agents of a rank take turns on its links to other ranks.
Schedule schedule_stage(const results::Stage& stage, const CostModel& model);

// The stage whose timeline stands for a case: the first bad one, or else the last that has any. It may be
// null.
const results::Stage* timed_stage(const results::Case& owner);

}  // namespace flowverify::report
