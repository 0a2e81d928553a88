#pragma once

#include "interp/program_facts.h"

namespace flowverify::interp {

// Fills in `traced`, `interlocked` and `flushes_cross_agents`, from `uses` and `families`. Each errs towards
// true, which only makes the trace larger.
void find_sharing(const ir::Program& program, ProgramFacts& facts);

}  // namespace flowverify::interp
