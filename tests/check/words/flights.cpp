#include "flights.h"

#include "cells.h"
#include "counters.h"

namespace flowverify::word_judge {
namespace {

// The flights that the rank of the agent has issued.
std::vector<int> flights_of_rank(const Device& device, const State& state, const Agent& agent) {
  std::vector<int> flights;
  for (int flight = 0; flight < std::ssize(state.flights); ++flight) {
    const bool same_rank = device.at(device.code.flights[flight]).rank == device.at(agent.next).rank;
    if (same_rank && state.flights[flight].phase != Flight::Phase::kUnissued) flights.push_back(flight);
  }
  return flights;
}

bool knows(Device& device, const Agent& agent, Claim claim, int flight) {
  const std::optional<Fact> fact = device.facts.find(claim, device.code.flights[flight]);
  return fact && agent.knowledge.known[*fact];
}

// With only the weak claim the flight is still waited for, but its writes stay unknown.
void hold_if_known(Device& device, const State& state, const Agent& agent, int flight, Claim weak,
                   Claim strong, Hold& hold) {
  if (!knows(device, agent, weak, flight)) return;
  const Facts& finished = state.flights[flight].finished;
  hold.behind |= bit(flight);
  hold.finished |= knows(device, agent, strong, flight) ? finished : device.facts.weak_part(finished);
}

}  // namespace

Hold hold_by_fences_and_queue(Device& device, const State& state, const Agent& agent) {
  const Instruction& later = device.at(agent.next);
  const int peer = state.evaluate(later.op.target.rank, later);
  Hold hold;
  for (const int flight : flights_of_rank(device, state, agent)) {
    if (state.flights[flight].peer != peer) continue;
    hold_if_known(device, state, agent, flight, Claim::kWeaklyFenced, Claim::kFenced, hold);
    if (later.op.queue != kNone && later.op.queue == device.at(device.code.flights[flight]).op.queue)
      hold_if_known(device, state, agent, flight, Claim::kWeaklyIssued, Claim::kIssued, hold);
  }
  return hold;
}

Hold hold_by_quiet(Device& device, const State& state, const Agent& agent) {
  Hold hold;
  for (const int flight : flights_of_rank(device, state, agent))
    hold_if_known(device, state, agent, flight, Claim::kWeaklyIssued, Claim::kIssued, hold);
  return hold;
}

void pass_fence(Device& device, const State& state, Agent& agent) {
  for (const int flight : flights_of_rank(device, state, agent)) {
    const int instruction = device.code.flights[flight];
    if (device.at(instruction).op.kind == Kind::kGet) continue;
    if (knows(device, agent, Claim::kWeaklyIssued, flight))
      agent.knowledge.known.set(device.facts.number(Claim::kWeaklyFenced, instruction));
    if (knows(device, agent, Claim::kIssued, flight))
      agent.knowledge.known.set(device.facts.number(Claim::kFenced, instruction));
  }
}

void issue(Device& device, State& state, Agent& agent) {
  const Instruction& instruction = device.at(agent.next);
  const Op& op = instruction.op;
  Facts& known = agent.knowledge.known;
  const Hold hold = op.kind == Kind::kGet ? Hold() : hold_by_fences_and_queue(device, state, agent);
  known.set(device.facts.number(Claim::kIssued, agent.next));
  known.set(device.facts.number(Claim::kWeaklyIssued, agent.next));

  Flight& flight = state.flights[instruction.flight];
  flight = {.phase = Flight::Phase::kUnderWay,
            .peer = static_cast<int8_t>(state.evaluate(op.target.rank, instruction)),
            .behind = hold.behind,
            .known = known | hold.finished,
            .finished = hold.finished};
  state.under_way |= bit(instruction.flight);
  if (op.kind == Kind::kGet) {
    flight.finished = read_cells(device, state, agent.next, known);
    mark_landed(state, instruction.flight);
  } else if (op.kind == Kind::kPut) {
    flight.parcel = pack(device, state, agent.next, known);
    flight.offered = agent.knowledge.offer(hold.finished, Order::kRelaxed, Scope::kSystem, device.facts);
    flight.finished |= facts_of_delivery(device, agent.next, flight.parcel);
  } else {
    flight.parcel.location = static_cast<int16_t>(state.locate(op.target, instruction));
    flight.parcel.values[0] = static_cast<Value>(state.evaluate(op.value, instruction));
    flight.finished |= facts_of_signal(device, agent.next, flight.parcel);
    flight.offered = agent.knowledge.offer(flight.finished, op.order, op.scope, device.facts);
  }
}

void mark_landed(State& state, int flight) {
  state.flights[flight].phase = Flight::Phase::kLanded;
  state.under_way &= ~bit(flight);
}

}  // namespace flowverify::word_judge
