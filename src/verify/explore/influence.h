#pragma once

// Which of a kernel's inputs can change what it does, and not only what it computes.

#include <vector>

#include "ir/program.h"

namespace flowverify::verify {

struct Influence {
  // Its values may reach a branch, a bound, a shape, an index, a mask, a peer, a counter, a poll, or integer
  // arithmetic that can fail. If no input's can, every input gives the same events.
  bool steers = false;
  bool picks_peer = false;
  // They may reach an operation that puts values in order, where a kernel may break ties in any way.
  bool is_ranked = false;
  // The largest of each of its rows are chosen, as a router chooses experts.
  bool is_scores = false;
};

// One for each argument. It ignores the order of statements and which elements they use, and takes an address
// space for one buffer. So it may find influence that no run has, but misses none.
std::vector<Influence> influence_of_arguments(const ir::Program& program);

}  // namespace flowverify::verify
