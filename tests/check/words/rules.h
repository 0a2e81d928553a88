#pragma once

// The faults that lie in what a state allows, and not in any one move: an ambiguous wait and a hang.

#include <span>

#include "counters.h"

namespace flowverify::word_judge {

// `state` is settled, and `moves` are all that it allows.
void check_state(Device& device, const State& state, std::span<const Move> moves);

}  // namespace flowverify::word_judge
