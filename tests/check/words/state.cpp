#include "state.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "base/sorted.h"

namespace flowverify::word_judge {
namespace {

class Fingerprint {
 public:
  // `part` must have no padding.
  template <class Part>
  void add(const Part& part) {
    std::array<uint64_t, (sizeof(Part) + 7) / 8> pieces{};
    std::memcpy(pieces.data(), &part, sizeof(Part));
    for (const uint64_t piece : pieces) {
      value_ = (value_ ^ piece) * 0x9e3779b97f4a7c15U;
      value_ ^= value_ >> 29;
    }
  }

  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 1;
};

Mask words_in_use(const State& state, const Code& code) {
  Mask words = 0;
  for (const Agent& agent : state.agents) {
    if (agent.next != kNone) words |= code.instructions[agent.next].uses_ahead;
  }
  for (const Flight& flight : state.flights) {
    if (flight.phase == Flight::Phase::kUnderWay && flight.parcel.location < kWords)
      words |= bit(flight.parcel.location);
  }
  return words;
}

}  // namespace

std::span<const Write> State::history_of(int location) const {
  return items_with(writes, location, [](const Write& write) { return +write.location; });
}

void State::insert_after(int position, const Write& write) {
  writes.insert(writes.begin() + (history_of(write.location).data() - writes.data()) + position + 1, write);
}

int State::evaluate(const Number& number, const Instruction& instruction) const {
  return number.evaluate(number.variable == kNone ? 0 : variables[number.variable], instruction.launch);
}

int State::locate(const Slice& slice, const Instruction& instruction) const {
  const int first = evaluate(slice.first, instruction);
  if (first < 0 || first + slice.count > size_of(slice.memory) || slice.count > kLongestSlice)
    throw std::out_of_range("a slice does not fit");
  return location_of(slice.memory, evaluate(slice.rank, instruction), instruction.launch, first);
}

bool State::meets_test(int value, const Instruction& instruction) const {
  const std::optional<Test>& test = instruction.op.test;
  return !test || holds(value, test->comparison, evaluate(test->bound, instruction));
}

void State::keep_result(int value, const Instruction& instruction) {
  if (instruction.op.result != kNone) variables[instruction.op.result] = static_cast<Value>(value);
}

State first_state(const Code& code) {
  State state{.agents = std::vector<Agent>(code.agents), .flights = std::vector<Flight>(code.flights.size())};
  for (int rank = 0; rank < std::ssize(code.starts); ++rank) {
    state.agents[rank].next = code.starts[rank];
    state.agents[rank].knowledge.known.set(kFirstValue);
    for (int i = 0; i < kElements; ++i)
      state.cells[location_of(Memory::kPolled, rank, 0, i)].value =
          static_cast<Value>(code.first_polled_value);
  }
  const Mask words = words_in_use(state, code);
  for (int location = 0; location < kLocations; ++location) {
    if (location < kWords ? (words & bit(location)) != 0 : code.polled[location])
      state.writes.push_back(
          {.location = static_cast<int16_t>(location), .value = state.cells[location].value});
  }
  return state;
}

int view_of(std::span<const Write> history, const Facts& known) {
  int position = static_cast<int>(history.size()) - 1;
  while (!known[history[position].written]) --position;
  return position;
}

// The order of the writes to a word that nobody will use again makes no difference, so it is left out.
uint64_t fingerprint_of(const State& state, const Code& code) {
  Fingerprint print;
  for (const Agent& agent : state.agents) {
    print.add(agent.next);
    if (agent.next != kNone) print.add(agent.knowledge);
  }
  for (const Flight& flight : state.flights) {
    print.add(std::array{static_cast<int>(flight.phase), +flight.peer});
    if (flight.phase != Flight::Phase::kUnissued) print.add(flight.finished);
    if (flight.phase != Flight::Phase::kUnderWay) continue;
    print.add(flight.parcel);
    print.add(flight.behind & state.under_way);
    print.add(flight.known);
    print.add(flight.offered);
  }
  const Mask words = words_in_use(state, code);
  for (const Write& write : state.writes) {
    if (write.location < kWords && (words & bit(write.location)) == 0) continue;
    print.add(std::array<int16_t, 4>{write.location, write.instruction, write.value, write.written});
    print.add(write.message);
  }
  print.add(state.cells);
  print.add(state.variables);
  print.add(state.accesses);
  return print.value();
}

}  // namespace flowverify::word_judge
