#include "cells.h"

namespace flowverify::word_judge {
namespace {

// The first cell of the unit that lands together with the parcel's element `i`. Only a poll can tell units
// apart, so in any other tensor the whole parcel is one.
int unit_of(const Device& device, int instruction, const Parcel& parcel, int i) {
  if (device.at(instruction).op.target.memory != Memory::kPolled) return parcel.location;
  const int cell = parcel.location + i;
  return device.code.atomic_pairs ? cell - (cell - kWords) % 2 : cell;
}

Fact source_fact(Device& device, int instruction, const Parcel& parcel, int i) {
  const int unit = unit_of(device, instruction, parcel, i);
  return device.facts.number(Claim::kSourceRead, instruction, parcel.source * kLocations + unit);
}

Value read_cell(Device& device, State& state, int instruction, int location, Fact read, const Facts& known) {
  const Cell& cell = state.cells[location];
  if (!known[cell.written]) {
    device.incidents.push_back({FaultKind::kRace, "a read is not after a write", instruction,
                                device.facts.instruction_of(cell.written)});
  }
  device.accessors[location].readers.set(read);
  state.accesses.set(read);
  return cell.value;
}

void write_cell(Device& device, State& state, int instruction, int location, Cell cell, const Facts& known) {
  const Cell& old = state.cells[location];
  if (!known[old.written] && !known[old.observed]) {
    device.incidents.push_back({FaultKind::kRace, "a write is not after another", instruction,
                                device.facts.instruction_of(old.written)});
  }
  const Accessors& accessors = device.accessors[location];
  const Facts unknown = state.accesses & ~known;
  device.report_any(unknown & accessors.readers, FaultKind::kRace, "a write is not after a read",
                    instruction);
  device.report_any(unknown & accessors.pollers, FaultKind::kAmbiguousWait,
                    "a write is not after the poll whose value it replaces", instruction);
  state.cells[location] = cell;
}

// Says whether the latest write meets the poll's test. An earlier one that the poll could see must not.
bool is_ready(Device& device, const State& state, const Agent& agent, int location) {
  const Instruction& poll = device.at(agent.next);
  const std::span<const Write> history = state.history_of(location);
  for (size_t position = view_of(history, agent.knowledge.known); position + 1 < history.size(); ++position) {
    if (!state.meets_test(history[position].value, poll)) continue;
    device.incidents.push_back({FaultKind::kAmbiguousWait,
                                "a poll can finish on a value that a write replaces", agent.next,
                                history[position + 1].instruction});
  }
  return state.meets_test(history.back().value, poll);
}

}  // namespace

Facts read_cells(Device& device, State& state, int instruction, const Facts& known) {
  const Instruction& reading = device.at(instruction);
  const int first = state.locate(reading.op.target, reading);
  const int copy = reading.op.local ? state.locate(*reading.op.local, reading) : kNone;
  const Fact read = device.facts.number(Claim::kRead, instruction, first);
  const Fact written = copy == kNone ? kFirstValue : device.facts.number(Claim::kWritten, instruction);
  for (int i = 0; i < reading.op.target.count; ++i) {
    const Value value = read_cell(device, state, instruction, first + i, read, known);
    if (copy != kNone) write_cell(device, state, instruction, copy + i, {value, written, written}, known);
  }
  state.keep_result(state.cells[first].value, reading);
  return Facts().set(read).set(written);
}

// Each unit's fact stands for a read of the whole source, so the source is free only when all have landed.
Parcel pack(Device& device, State& state, int instruction, const Facts& known) {
  const Instruction& put = device.at(instruction);
  Parcel parcel{.location = static_cast<int16_t>(state.locate(put.op.target, put))};
  parcel.values.fill(static_cast<Value>(state.evaluate(put.op.value, put)));
  if (!put.op.local) return parcel;
  parcel.source = static_cast<int16_t>(state.locate(*put.op.local, put));
  for (int unit = 0; unit < put.op.target.count; ++unit) {
    const Fact read = source_fact(device, instruction, parcel, unit);
    for (int i = 0; i < put.op.target.count; ++i)
      parcel.values[i] = read_cell(device, state, instruction, parcel.source + i, read, known);
  }
  return parcel;
}

Facts facts_of_delivery(Device& device, int instruction, const Parcel& parcel) {
  Facts facts;
  for (int i = 0; i < device.at(instruction).op.target.count; ++i) {
    facts.set(device.facts.number(Claim::kWritten, instruction, unit_of(device, instruction, parcel, i)));
    if (parcel.source != kNone) facts.set(source_fact(device, instruction, parcel, i));
  }
  return facts;
}

void deliver(Device& device, State& state, int instruction, const Parcel& parcel, const Facts& known,
             const ScopedFacts& offered) {
  const Instruction& put = device.at(instruction);
  const Claim when_seen = put.op.target.memory == Memory::kPolled ? Claim::kObserved : Claim::kWritten;
  for (int i = 0; i < put.op.target.count; ++i) {
    const int unit = unit_of(device, instruction, parcel, i);
    Write write{.location = static_cast<int16_t>(parcel.location + i),
                .instruction = static_cast<int16_t>(instruction),
                .value = parcel.values[i],
                .written = device.facts.number(Claim::kWritten, instruction, unit),
                .observed = device.facts.number(when_seen, instruction, unit)};
    write_cell(device, state, instruction, write.location, {write.value, write.written, write.observed},
               known);
    if (!device.code.polled[write.location]) continue;
    write.message.include(offered, put.rank);
    write.message.system.set(write.observed);
    if (parcel.source != kNone) write.message.system.set(source_fact(device, instruction, parcel, i));
    state.insert_after(static_cast<int>(state.history_of(write.location).size()) - 1, write);
  }
}

bool try_poll(Device& device, State& state, Agent& agent) {
  const Instruction& poll = device.at(agent.next);
  const int first = state.locate(poll.op.target, poll);
  const int end = first + poll.op.target.count;
  bool ready = true;
  for (int location = first; location < end; ++location) ready &= is_ready(device, state, agent, location);
  if (!ready) return false;

  const Fact read = device.facts.number(Claim::kRead, agent.next, first);
  for (int location = first; location < end; ++location) {
    const Write& seen = state.history_of(location).back();
    agent.knowledge.read(seen.message, poll.rank, Order::kRelaxed, Scope::kSystem, device.facts);
    agent.knowledge.known.set(seen.written).set(read);
    device.accessors[location].pollers.set(read);
  }
  state.accesses.set(read);
  state.keep_result(state.cells[first].value, poll);
  return true;
}

}  // namespace flowverify::word_judge
