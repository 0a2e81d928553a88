#pragma once

// What `fence`, `quiet` and queues do to signals and async transfers.
//
// They hold a flight back only if its issue is before them in the weak order. Where the two are unordered,
// the schedule in which nothing is held back can do all that the other can.

#include "device.h"
#include "state.h"

namespace flowverify::word_judge {

// The flights that an instruction must wait for, and what it knows once they have landed.
struct Hold {
  Mask behind = 0;
  Facts finished;
};

// These are for the agent's next instruction, which is a put, a signal or an atomic, or else a `quiet`.
Hold hold_by_fences_and_queue(Device& device, const State& state, const Agent& agent);
Hold hold_by_quiet(Device& device, const State& state, const Agent& agent);

void pass_fence(Device& device, const State& state, Agent& agent);

// Starts the agent's next instruction, which is a signal or an async transfer.
void issue(Device& device, State& state, Agent& agent);

inline bool can_land(const State& state, int flight) {
  return (state.under_way & bit(flight)) != 0 && (state.flights[flight].behind & state.under_way) == 0;
}

void mark_landed(State& state, int flight);

}  // namespace flowverify::word_judge
