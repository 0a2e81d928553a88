#pragma once

// Moves a program's counters into an address space, as a Triton kernel has them. The explorer's verdict on
// the program then judges words too.

#include <optional>

#include "ir/program.h"

namespace flowverify::word_judge {

// Each counter becomes a word whose bytes all start as `first_byte`, and values are shifted to match. A wait
// becomes a spin, so it has no `ambiguous-wait`. It gives nothing if the program has a use of a counter that
// words lack.
std::optional<ir::Program> with_words_for_counters(ir::Program program, uint8_t first_byte);

}  // namespace flowverify::word_judge
