#include "frontend/pypto/lower/operations.h"

#include <algorithm>
#include <array>

#include "frontend/pypto/lower/lowering.h"
#include "frontend/pypto/lower/probes.h"
#include "frontend/pypto/names/leaf_lines.h"

namespace flowverify::pypto {
namespace {

constexpr std::array<std::string_view, 22> kWithoutEffect = {
    "SYNC_SRC",     "SYNC_DST",    "PHASE1",
    "PHASE2",       "BAR.V",       "BAR.M",
    "BAR.ALL",      "CV_SYNC_SRC", "CV_SYNC_DST",
    "OP_DUMP",      "UB_ALLOC",    "L1_ALLOC",
    "L0A_ALLOC",    "L0B_ALLOC",   "L0C_ALLOC",
    "L0AMX_ALLOC",  "L0BMX_ALLOC", "BT_ALLOC",
    "FIX_ALLOC",    "REG_ALLOC",   "FFTS_CROSS_CORE_SYNC",
    "WAIT_FLAG_DEV"};

struct OpcodeRow {
  ir::Pipe pipe = ir::Pipe::kScalar;
  std::function<void(Lowering&)> lower;
  std::span<const std::string_view> attributes;
};

const OpcodeRow* row_for(std::string_view opcode) {
  static const auto kRows = [] {
    std::unordered_map<std::string_view, OpcodeRow> rows;
    const auto add = [&](auto table) {
      for (const auto& row : table) rows.emplace(row.name, OpcodeRow{row.pipe, row.lower, row.attributes});
    };
    add(move_opcodes());
    add(shmem_opcodes());
    add(arithmetic_opcodes());
    return rows;
  }();
  const auto found = kRows.find(opcode);
  return found == kRows.end() ? nullptr : &found->second;
}

std::vector<ir::Origin::Tensor> origins_of(const Function& function, const std::vector<Magic>& tensors) {
  std::vector<ir::Origin::Tensor> result;
  for (const Magic magic : tensors) {
    const LogicalTensor* tensor = function.tensor(magic);
    result.push_back({magic, tensor == nullptr ? ir::kNone : function.raws[tensor->raw].magic});
  }
  return result;
}

Line line_of_operation(const Part& part, const Operation& operation, Line otherwise) {
  if (const LeafLines* own = part.call() != nullptr ? part.call()->leaf_lines.get() : nullptr) {
    const auto found = own->by_operation.find(operation.magic);
    if (found != own->by_operation.end() && found->second.source.file != ir::kNone)
      return line_in(own->files, found->second.source);
  }
  return operation.source.file == ir::kNone ? otherwise : line_in(part.function.files, operation.source);
}

}  // namespace

bool only_moves_data(std::string_view opcode) {
  return std::ranges::count(move_opcodes(), opcode, &StructuralOpcode::name) > 0;
}

bool has_no_effect(const Operation& operation) {
  return std::find(kWithoutEffect.begin(), kWithoutEffect.end(), operation.opcode) != kWithoutEffect.end();
}

std::vector<std::string_view> structural_opcodes() {
  std::vector<std::string_view> names = {"CALL"};
  for (const StructuralOpcode& row : move_opcodes()) names.push_back(row.name);
  for (const StructuralOpcode& row : shmem_opcodes()) names.push_back(row.name);
  names.insert(names.end(), kWithoutEffect.begin(), kWithoutEffect.end());
  return names;
}

CausePtr cause_of(const Part& part, const Operation& operation, Line otherwise) {
  const Function& function = part.function;
  const OpcodeRow* row = row_for(operation.opcode);
  return std::make_shared<Cause>(Cause{.line = line_of_operation(part, operation, otherwise),
                                       .origin = {.opcode = operation.opcode,
                                                  .id = operation.magic,
                                                  .function = part.provenance,
                                                  .pipe = row == nullptr ? ir::Pipe::kScalar : row->pipe,
                                                  .cycles = operation.latency,
                                                  .inputs = origins_of(function, operation.inputs),
                                                  .outputs = origins_of(function, operation.outputs)}});
}

Tokens lower_operation(Part& part, const Operation& operation, Tokens after) {
  Lowering lowering(part, operation, std::move(after));
  StageWriter& writer = lowering.writer;
  const OpcodeRow* row = row_for(operation.opcode);
  if (row == nullptr) {
    writer.unsupported(fmt::format("the opcode {}", operation.opcode));
    return lowering.after;
  }
  for (const Attribute& attribute : operation.attributes) {
    if (find_field(Holder::kAttribute, attribute.name) != nullptr) continue;
    if (std::find(row->attributes.begin(), row->attributes.end(), attribute.name) == row->attributes.end()) {
      writer.unsupported(fmt::format("the attribute {} of {}", attribute.name, operation.opcode));
    }
  }
  writer.attempt([&] {
    row->lower(lowering);
    lowering.finish();
    if (writer.adds_probes) add_probes(lowering);
  });
  return lowering.after;
}

}  // namespace flowverify::pypto
