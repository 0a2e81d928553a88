#pragma once

#include "ir/program.h"

namespace flowverify::triton {

// Removes the statements that only give values which nothing needs, such as the ideal value of an integer
// that reaches no pointer, and the statements that no block holds. What remains is numbered afresh:
// statements, expressions, scalars and buffers. Every agent copies all the variables, so that matters too.
//
// The program is in sequential order. Its windows and arguments all stay.
void remove_unused_statements(ir::Program& program);

}  // namespace flowverify::triton
