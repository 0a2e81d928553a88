#include "agents.h"

#include <bit>

#include "cells.h"
#include "flights.h"

namespace flowverify::word_judge {
namespace {

template <class Visit>
void for_each_in(Mask members, const Visit& visit) {
  for (; members != 0; members &= members - 1) visit(std::countr_zero(members));
}

// What the crew knows together, if each of its agents has come to an instruction of that kind.
std::optional<Knowledge> pool(const Device& device, const State& state, Mask crew, Kind kind) {
  bool all_have_come = true;
  for_each_in(crew,
              [&](int member) { all_have_come &= device.at(state.agents[member].next).op.kind == kind; });
  if (!all_have_come) return std::nullopt;
  Knowledge pooled;
  for_each_in(crew, [&](int member) { pooled.include(state.agents[member].knowledge); });
  return pooled;
}

bool try_meeting(const Device& device, State& state, const Instruction& meeting) {
  std::optional<Knowledge> pooled = pool(device, state, meeting.crew, meeting.op.kind);
  if (!pooled) return false;
  if (meeting.op.kind == Kind::kBarrier) pooled->pass_memory_fence(Scope::kSystem);
  for_each_in(meeting.crew, [&](int member) {
    state.agents[member] = {state.agents[member].next + 1, *pooled};
  });
  return true;
}

bool try_join(const Device& device, State& state, Agent& agent) {
  const Mask crew = device.at(agent.next).crew;
  const std::optional<Knowledge> pooled = pool(device, state, crew, Kind::kEnd);
  if (!pooled) return false;
  agent.knowledge = *pooled;
  for_each_in(crew, [&](int member) { state.agents[member].next = kNone; });
  return true;
}

// As a memory fence, a `quiet` acquires before it looks for flights, and releases after they have landed.
bool try_quiet(Device& device, const State& state, Agent& agent) {
  agent.knowledge.pass_memory_fence(Scope::kSystem);
  const Hold hold = hold_by_quiet(device, state, agent);
  if ((hold.behind & state.under_way) != 0) return false;
  agent.knowledge.known |= hold.finished;
  agent.knowledge.pass_memory_fence(Scope::kSystem);
  return true;
}

// Runs an assignment or a blocking put.
bool try_write(Device& device, State& state, Agent& agent) {
  const bool is_put = device.at(agent.next).op.kind == Kind::kPut;
  const Hold hold = is_put ? hold_by_fences_and_queue(device, state, agent) : Hold();
  if ((hold.behind & state.under_way) != 0) return false;
  Facts& known = agent.knowledge.known;
  const Parcel parcel = pack(device, state, agent.next, known);
  known |= hold.finished;
  deliver(device, state, agent.next, parcel, known,
          agent.knowledge.offer({}, Order::kRelaxed, Scope::kSystem, device.facts));
  known |= facts_of_delivery(device, agent.next, parcel);
  return true;
}

bool condition_holds(const State& state, const Instruction& instruction) {
  return state.meets_test(state.evaluate(instruction.op.value, instruction), instruction);
}

// Runs an instruction after which the agent goes on with the next, unless it is blocked.
bool try_statement(Device& device, State& state, Agent& agent) {
  const Instruction& instruction = device.at(agent.next);
  if (stays_in_flight(instruction.op)) {
    issue(device, state, agent);
    return true;
  }
  switch (instruction.op.kind) {
    case Kind::kPut:
    case Kind::kWrite: return try_write(device, state, agent);
    case Kind::kPoll: return try_poll(device, state, agent);
    case Kind::kQuiet: return try_quiet(device, state, agent);
    case Kind::kJoin: return try_join(device, state, agent);
    case Kind::kGet:
    case Kind::kRead:
      agent.knowledge.known |= read_cells(device, state, agent.next, agent.knowledge.known);
      break;
    case Kind::kMemoryFence: agent.knowledge.pass_memory_fence(instruction.op.scope); break;
    case Kind::kFence: pass_fence(device, state, agent); break;
    case Kind::kAssert:
      if (!condition_holds(state, instruction))
        device.incidents.push_back({FaultKind::kAssertion, "an assertion fails", agent.next});
      break;
    default: return false;
  }
  return true;
}

bool try_step(Device& device, State& state, Agent& agent) {
  const Instruction& instruction = device.at(agent.next);
  switch (instruction.op.kind) {
    case Kind::kSync:
    case Kind::kBarrier: return try_meeting(device, state, instruction);
    case Kind::kIf:
      agent.next = condition_holds(state, instruction) ? agent.next + 1 : instruction.jump;
      break;
    case Kind::kParallel:
    case Kind::kJump:
      for (const int start : instruction.starts)
        state.agents[device.at(start).agent] = {start, agent.knowledge};
      agent.next = instruction.jump;
      break;
    default:
      if (!try_statement(device, state, agent)) return false;
      ++agent.next;
  }
  return true;
}

bool land_puts(Device& device, State& state) {
  const Mask before = state.under_way;
  for_each_in(before, [&](int number) {
    const Flight& flight = state.flights[number];
    if (flight.parcel.location < kWords || !can_land(state, number)) return;
    deliver(device, state, device.code.flights[number], flight.parcel, flight.known, flight.offered);
    mark_landed(state, number);
  });
  return state.under_way != before;
}

}  // namespace

void settle(Device& device, State& state) {
  for (bool moved = true; moved;) {
    moved = land_puts(device, state);
    for (Agent& agent : state.agents) {
      while (agent.next != kNone && try_step(device, state, agent)) moved = true;
    }
  }
}

}  // namespace flowverify::word_judge
