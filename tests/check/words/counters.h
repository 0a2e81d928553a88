#pragma once

// The uses of words. These are the only moves whose order and outcome the explorer has to vary.

#include <vector>

#include "device.h"
#include "state.h"

namespace flowverify::word_judge {

// One way in which an agent's next instruction can use a word, or in which a signal can land.
struct Move {
  int instruction = 0;
  int word = 0;
  int position = 0;  // in the word's history, of the write that it reads or comes just after
  bool on_latest = true;
  Effect effect = Effect::kNothing;
  int old = 0;    // the value at that position
  int value = 0;  // which it leaves
};

// Appends every move that the state allows. The moves of one instruction stay together.
void list_moves(Device& device, const State& state, std::vector<Move>& moves);

void make_move(Device& device, State& state, const Move& move);

// The facts that hold once a signal has landed.
Facts facts_of_signal(Device& device, int instruction, const Parcel& parcel);

}  // namespace flowverify::word_judge
