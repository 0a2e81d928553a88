#pragma once

// What the device does with each opcode, where no dump says so.

#include <cstddef>
#include <optional>
#include <string_view>

#include "frontend/pypto/chip/chips.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto::chip {

// It gives memory another name, and is no instruction.
bool only_renames(const Operation& operation);

bool allocates(const Operation& operation);

// Whether code generation makes an instruction of it that has operands.
bool is_instruction(const Operation& operation);

// Which input of a SHMEM operation is the window. Nothing for any other operation.
std::optional<size_t> window_input_of(const Operation& operation);

// A token is an operand that only orders a SHMEM operation, which neither reads nor writes its bytes. The
// window counts as one here, since the run of the program judges what happens to windows.
bool is_token_input(const Operation& operation, size_t position);
bool is_token_output(const Operation& operation, size_t position);

// A flag that protects an instruction is waited for on the pipe where it starts, and set on the one where it
// ends. They differ for a few that first do scalar work.
struct Pipes {
  Pipe start;
  Pipe end;
};
Pipes pipes_of(const Function& function, const Operation& instruction);

// It writes some of its output before it has read all of its input.
bool cannot_work_in_place(const Operation& operation);

// The input whose memory its first output must be, since the instruction only updates that.
std::optional<size_t> updated_input_of(const Operation& operation);

}  // namespace flowverify::pypto::chip
