#pragma once

// Finds the row for an operation's opcode, and runs it.

#include "frontend/pypto/lower/frame.h"

namespace flowverify::pypto {

// Allocations, barriers and flags within a core, and printing. Dependencies already say all that they do.
bool has_no_effect(const Operation& operation);

bool only_moves_data(std::string_view opcode);

CausePtr cause_of(const Part& part, const Operation& operation, Line otherwise);

// Returns what its outputs depend on.
Tokens lower_operation(Part& part, const Operation& operation, Tokens after);

}  // namespace flowverify::pypto
