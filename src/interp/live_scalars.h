#pragma once

#include "interp/program_facts.h"

namespace flowverify::interp {

// Fills in `live` for each While and each Atomic, from `scalars`. A scalar is live at a statement if some
// path from there reads it before it assigns it. So two moments at which the live scalars are equal are one
// state.
void find_live_scalars(const ir::Program& program, ProgramFacts& facts);

// The scalar that a statement assigns before anything inside or after it runs, or kNone.
ir::ScalarId assigned_by(const ir::Action& action);

}  // namespace flowverify::interp
