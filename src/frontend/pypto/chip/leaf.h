#pragma once

// A leaf as the cores execute it: a list of instructions, flags and barriers, each on a pipe.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontend/pypto/chip/chips.h"
#include "frontend/pypto/chip/flag.h"
#include "frontend/pypto/chip/tile.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto::chip {

// An instruction that fills some of an input. Operations that only rename memory are looked through.
struct Maker {
  size_t step = 0;
  std::optional<Tile> written;  // nothing if it makes only a token
};

struct Input {
  Tile tile;
  size_t position = 0;    // among the operation's inputs
  bool is_token = false;  // its bytes are not read
  std::vector<Maker> makers;
};

struct Step {
  enum class Kind : uint8_t { kInstruction, kSet, kWait, kBarrier };
  Kind kind = Kind::kInstruction;
  const Function* function = nullptr;
  const Operation* operation = nullptr;
  Pipe start;
  Pipe end;  // only an instruction can end on another pipe than it starts on

  std::vector<Input> inputs;
  std::vector<Tile> outputs;         // without tokens
  std::vector<size_t> token_makers;  // the steps that give the named tokens that it takes
  std::vector<Flag> flags;           // that it sets or waits for; the meeting of all cores has two
};

struct Leaf {
  std::string name;
  std::vector<const Function*> parts;  // several if it is a mix leaf that has been split

  // Once the leaf has been scheduled, each part's steps are in the order in which it issues them, and a wait
  // for another core comes after its set, if that is possible. Until then, makers come before their readers.
  std::vector<Step> steps;
};

// The leaves among a body's functions, with the parts of each mix leaf together.
std::vector<Leaf> leaves_in(const std::vector<Function>& body, const Chip& chip, bool scheduled);

}  // namespace flowverify::pypto::chip
