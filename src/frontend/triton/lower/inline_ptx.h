#pragma once

// Inline PTX is lowered in one of two ways. Text that uses words, loops, or has a fence that lanes may skip
// runs lane by lane, with its registers as scalars. Any other runs once for all its lanes, with its registers
// as tensors.

#include <optional>
#include <string>
#include <vector>

#include "frontend/triton/lower/access.h"
#include "frontend/triton/read/ptx.h"

namespace flowverify::triton {

struct Assembly {
  std::vector<ptx::Instruction> instructions;
  std::vector<mlir::Type> results;  // `$0` and so on
  std::vector<bool> result_is_used;
  std::vector<Value> operands;  // whose numbers follow those of the results
  Dims shape;                   // of the lanes
  bool lanes_are_threads = false;
  bool steers_a_loop = false;
};

bool has_qualifier(const ptx::Instruction& instruction, std::string_view qualifier);
// The element types that it names, in their order. A pair such as `bf16x2` is its element's.
std::vector<DType> types_named_by(const ptx::Instruction& instruction);
DType type_named_by(const ptx::Instruction& instruction);  // the last of them
// The atom of a plain operand.
const ptx::Atom& plain_operand(const ptx::Instruction& instruction, size_t position);
const std::string& destination_of(const ptx::Instruction& instruction);
const ptx::Operand& address_operand(const ptx::Instruction& instruction, size_t position);
// The position of the label that a `bra` names.
size_t target_of(const Assembly& assembly, const ptx::Instruction& branch);
// The comparison of a `setp`.
ir::Comparison comparison_of(const ptx::Instruction& setp);
[[noreturn]] void refuse_instruction(const ptx::Instruction& instruction);

// The value of a special register that is the same for all threads, such as `%ntid.x`.
std::optional<ir::ExprId> uniform_register(Context& context, std::string_view name);

// Lowers a fence, a barrier or a hint, and returns whether the instruction is one.
bool lower_ordering_instruction(Context& context, const ptx::Instruction& instruction, ir::Threads threads);

// For each member of the multicast that `address` lies in or near, what to add to an address to reach that
// member.
std::vector<ir::ExprId> distances_to_members(Emitter& emit, ir::ExprId address);

std::vector<Value> lower_ptx_by_lane(Context& context, const Assembly& assembly);
std::vector<Value> lower_ptx_on_tensors(Context& context, const Assembly& assembly);

}  // namespace flowverify::triton
