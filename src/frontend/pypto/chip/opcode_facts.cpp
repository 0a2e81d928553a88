#include "frontend/pypto/chip/opcode_facts.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <vector>

namespace flowverify::pypto::chip {
namespace {

bool is_one_of(const Operation& operation, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, operation.opcode) != opcodes.end();
}

bool any_in(const Function& function, const std::vector<Magic>& tensors, MemoryKind memory) {
  return std::ranges::any_of(tensors, [&](Magic magic) {
    const LogicalTensor* tensor = function.tensor(magic);
    return tensor != nullptr && tensor->memory == memory;
  });
}

// Apart from a few opcodes, the memories that an instruction reads and writes tell its pipe.
Pipe last_pipe_of(const Function& function, const Operation& operation, Core vector) {
  using enum MemoryKind;
  using enum PipeKind;
  const auto reads = [&](MemoryKind memory) { return any_in(function, operation.inputs, memory); };
  const auto writes = [&](MemoryKind memory) { return any_in(function, operation.outputs, memory); };

  if (operation.opcode.starts_with("SHMEM_") || operation.opcode.starts_with("S_") ||
      is_one_of(operation, {"BIND_TENSOR", "SCATTER", "SCATTER_ELEMENT"})) {
    return {vector, kS};
  }
  if (writes(kAccumulator)) return {Core::kCube, kM};
  if (reads(kAccumulator) || is_one_of(operation, {"FIX_COPY_IN_QUANT_PRE", "L1_COPY_OUT", "L1_COPY_UB"}))
    return {Core::kCube, kFix};
  if (reads(kL1)) return {Core::kCube, writes(kGlobal) ? kMte3 : kMte1};
  if (writes(kL1)) return reads(kUnifiedBuffer) ? Pipe{vector, kMte3} : Pipe{Core::kCube, kMte2};
  if (writes(kGlobal)) return {vector, kMte3};
  return {vector, reads(kGlobal) ? kMte2 : kV};
}

}  // namespace

bool only_renames(const Operation& operation) {
  return is_one_of(operation,
                   {"VIEW", "VIEW_TYPE", "SLICE", "ASSEMBLE", "CONTRACT", "RESHAPE", "NOP", "HUB"});
}

bool allocates(const Operation& operation) { return operation.opcode.ends_with("_ALLOC"); }

bool is_instruction(const Operation& operation) {
  const bool has_operands = !operation.inputs.empty() || !operation.outputs.empty();
  return has_operands && !only_renames(operation) && !allocates(operation);
}

std::optional<size_t> window_input_of(const Operation& operation) {
  if (!operation.opcode.starts_with("SHMEM_")) return std::nullopt;
  return operation.opcode == "SHMEM_PUT" ? 2 : 1;
}

bool is_token_input(const Operation& operation, size_t position) {
  if (operation.opcode == "SHMEM_PUT") return position != 1;
  if (operation.opcode == "SHMEM_STORE") return position != 0;
  return operation.opcode.starts_with("SHMEM_");
}

bool is_token_output(const Operation& operation, size_t position) {
  return position == 0 && operation.opcode.starts_with("SHMEM_") &&
         !is_one_of(operation, {"SHMEM_GET", "SHMEM_LOAD"});
}

Pipes pipes_of(const Function& function, const Operation& instruction) {
  const Core vector = instruction.issue.on_second_vector_core ? Core::kVector1 : Core::kVector0;
  const Pipe end = last_pipe_of(function, instruction, vector);
  const bool starts_as_scalar =
      is_one_of(instruction, {"RANGE", "BITSORT", "SORTUB", "GATHER", "PERMUTE", "PERMUTE_ELEMENT"});
  return {starts_as_scalar ? Pipe{end.core, PipeKind::kS} : end, end};
}

bool cannot_work_in_place(const Operation& operation) {
  const std::string_view opcode = operation.opcode;
  const auto is_family = [&](std::string_view prefix) { return opcode.starts_with(prefix); };
  static constexpr std::array<std::string_view, 10> kFamilies = {
      "CUM_",           "DEINTERLEAVE", "GATHER_ELEMENT", "GATHER_FROM_UB",      "GATHER_MASK",
      "ONLINE_SOFTMAX", "PAIR",         "QUANTIZE_",      "ROWARGMAXWITHVALUE_", "ROWARGMINWITHVALUE_"};
  return operation.issue.bans_in_place || std::ranges::any_of(kFamilies, is_family) ||
         (is_family("ROW") && opcode.ends_with("_SINGLE")) ||
         is_one_of(operation, {"ACOS",
                               "ACOSH",
                               "ASIN",
                               "ASINH",
                               "ATAN",
                               "ATAN2",
                               "ATANH",
                               "BITWISEANDS",
                               "BITWISELEFTSHIFT",
                               "BITWISEORS",
                               "BITWISERIGHTSHIFT",
                               "BITWISEXORS",
                               "COS",
                               "COSH",
                               "DEQUANTIZE",
                               "DIVS",
                               "ERF",
                               "ERFC",
                               "FILLPAD",
                               "FLOORDIV",
                               "FLOORDIVS",
                               "INTERLEAVE",
                               "Log1p",
                               "MAX_POOL",
                               "MOD",
                               "MODS",
                               "ONEHOT",
                               "PAD",
                               "POW",
                               "POWS",
                               "PRELU",
                               "QUANT_MX",
                               "RADIX_SELECT",
                               "RECIPROCAL",
                               "REM",
                               "REMRS",
                               "REMS",
                               "ROUND",
                               "ROWEXPMAX",
                               "ROWEXPSUM",
                               "ROWMAX",
                               "SBITWISELEFTSHIFT",
                               "SBITWISERIGHTSHIFT",
                               "SIN",
                               "SINH",
                               "TANH",
                               "TOPK_MERGE",
                               "TRANSPOSE_VNCHWCONV",
                               "TRIUL",
                               "TWOTILEMRGSORT",
                               "UB_TO_UB",
                               "UNPACK"});
}

std::optional<size_t> updated_input_of(const Operation& operation) {
  constexpr size_t kAccumulatorInput = 2;
  if (operation.opcode.starts_with("A_MULACC_") && operation.inputs.size() > kAccumulatorInput)
    return kAccumulatorInput;
  if (operation.issue.demands_in_place && !operation.inputs.empty()) return 0;
  return std::nullopt;
}

}  // namespace flowverify::pypto::chip
