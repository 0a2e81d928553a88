#pragma once

// Each agent has its own copy of the variables. Those that only the agents of one Parallel use can share
// their places with those of another, so the copy does not grow with the number of Parallels in the program.

#include "interp/program_facts.h"

namespace flowverify::interp {

// Fills in ProgramFacts::scalar_slots and buffer_slots.
void find_slots(const ir::Program& program, ProgramFacts& facts);

}  // namespace flowverify::interp
