#pragma once

// Tries every schedule of a program, and every stale value that a read could give. It uses nothing of the
// product.

#include <cstddef>
#include <map>
#include <string>

#include "device.h"
#include "program.h"

namespace flowverify::word_judge {

struct Search {
  size_t most_states = 100'000;
  size_t most_states_if_faulty = 5'000;  // one fault settles the verdict, so other kinds get less effort
  bool reduce = true;                    // whether to leave out the orders of moves that cannot matter
};

struct Explored {
  std::map<FaultKind, std::string> faults;  // for each kind, the first that was found and its schedule
  bool complete = false;                    // whether all states were visited
  size_t states = 0;

  bool is_sound() const { return complete && faults.empty(); }
  bool is_too_large() const { return !complete && faults.empty(); }
};

// The faults name lines, so `write_out` should have numbered them.
Explored explore(const Program& program, const Search& search = {});

}  // namespace flowverify::word_judge
