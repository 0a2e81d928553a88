#pragma once

// Reads, writes and polls of tensors, and the races between them. An access is checked against the facts
// that it knows, so a race shows whichever of its two accesses the schedule makes first.

#include "device.h"
#include "state.h"

namespace flowverify::word_judge {

// Runs a kRead or a kGet, and gives the facts that hold once it has finished.
Facts read_cells(Device& device, State& state, int instruction, const Facts& known);

// Takes the operands of a kPut or a kWrite, which reads its source.
Parcel pack(Device& device, State& state, int instruction, const Facts& known);

// The facts that hold once that parcel has been delivered.
Facts facts_of_delivery(Device& device, int instruction, const Parcel& parcel);

// Writes the parcel's cells. A poll that sees one of them is `offered` those facts.
void deliver(Device& device, State& state, int instruction, const Parcel& parcel, const Facts& known,
             const ScopedFacts& offered);

// Finishes the agent's kPoll if the latest value of each element meets its test.
bool try_poll(Device& device, State& state, Agent& agent);

}  // namespace flowverify::word_judge
