#pragma once

// The state of an abstract device on which a read may be stale.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "knowledge.h"

namespace flowverify::word_judge {

using Value = int16_t;

struct Agent {
  int next = kNone;  // its next instruction, if it has been started and not yet joined
  Knowledge knowledge;
};

// How a write makes its value, which says what it commutes with.
enum class Effect : uint8_t {
  kNothing,  // there is no write, or it is the first value
  kAdd,
  kSet,
  kReplace,  // an exchange, a compare-exchange or a reset
};

struct Write {
  int16_t location = 0;
  int16_t instruction = kNone;
  Value value = 0;
  Effect effect = Effect::kNothing;
  Fact written = kFirstValue;
  Fact observed = kFirstValue;  // the same as `written` where nothing depends on it
  Message message;
};

// A cell's latest write.
struct Cell {
  Value value = 0;
  Fact written = kFirstValue;
  Fact observed = kFirstValue;
};

// The operands of a put or a signal, as they were when it was issued.
struct Parcel {
  int16_t location = 0;
  int16_t source = kNone;
  std::array<Value, kLongestSlice> values{};
};

// A signal or an async transfer.
struct Flight {
  enum class Phase : uint8_t { kUnissued, kUnderWay, kLanded };
  Phase phase = Phase::kUnissued;
  int8_t peer = 0;
  Parcel parcel;
  Mask behind = 0;  // the flights that must land first
  Facts known;      // which it may rely on as it lands
  Facts finished;   // which hold once it has landed
  ScopedFacts offered;
};

struct State {
  std::vector<Agent> agents;
  std::vector<Flight> flights;
  // Each word and each polled cell has all its writes here, side by side and in their order.
  std::vector<Write> writes;
  std::array<Cell, kLocations> cells{};  // the words' places are unused
  std::array<Value, kMostVariables> variables{};
  Facts accesses;  // the reads of cells and the uses of scoped words that have been made

  Mask under_way = 0;  // the flights in that phase

  std::span<const Write> history_of(int location) const;
  // Puts `write` just after the one at `position` in its location's history.
  void insert_after(int position, const Write& write);

  int evaluate(const Number& number, const Instruction& instruction) const;
  int locate(const Slice& slice, const Instruction& instruction) const;
  bool meets_test(int value, const Instruction& instruction) const;
  void keep_result(int value, const Instruction& instruction);
};

State first_state(const Code& code);

// The position of the latest write that is known to be written. No read can go back beyond it.
int view_of(std::span<const Write> history, const Facts& known);

// States with equal fingerprints are taken to have the same futures.
uint64_t fingerprint_of(const State& state, const Code& code);

}  // namespace flowverify::word_judge
