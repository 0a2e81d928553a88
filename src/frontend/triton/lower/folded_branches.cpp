#include "frontend/triton/lower/folded_branches.h"

#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "frontend/triton/lower/lanes.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

using ProtocolWord = std::pair<std::string_view, ir::Protocol>;

std::optional<ir::Protocol> protocol_of_words(const mlir::Attribute& text,
                                              std::span<const ProtocolWord> words) {
  std::optional<ir::Protocol> protocol;
  for (const auto& [word, part] : words) {
    if (text.text.find(word) != std::string::npos) protocol = protocol.value_or(0) | part;
  }
  return protocol;
}

// Nothing for an operation that may need no statement. Where its line is lowered, it may then go uncounted,
// so it must not be counted where it is left out.
std::optional<ir::Protocol> protocol_of_effect(const mlir::Operation& operation) {
  static constexpr ProtocolWord kOperations[] = {{"tt.load", 0},
                                                 {"tt.store", 0},
                                                 {"tt.descriptor_load", 0},
                                                 {"tt.descriptor_store", 0},
                                                 {"tt.atomic_rmw", ir::kAtomics},
                                                 {"tt.atomic_cas", ir::kAtomics},
                                                 {"tt.atomic_load", ir::kAtomics},
                                                 {"tt.atomic_store", ir::kAtomics},
                                                 {"tt.atomic_poll", ir::kAtomics},
                                                 {"ttg.barrier", ir::kBarriers},
                                                 {"gpu.barrier", ir::kBarriers}};
  static constexpr ProtocolWord kInSymbols[] = {{"put", ir::kPuts},           {"_get", ir::kGets},
                                                {"signal_op", ir::kSignals},  {"_signal_nbi", ir::kSignals},
                                                {"mem_signal", ir::kSignals}, {"wait", ir::kWaits},
                                                {"barrier", ir::kBarriers},   {"sync", ir::kBarriers},
                                                {"fence", ir::kFences},       {"quiet", ir::kFences}};
  static constexpr ProtocolWord kInAssembly[] = {{"atom.", ir::kAtomics},      {"red.", ir::kAtomics},
                                                 {"ld.acquire", ir::kAtomics}, {"st.release", ir::kAtomics},
                                                 {"fence.", ir::kFences},      {"membar", ir::kFences},
                                                 {"bar.sync", ir::kBarriers}};
  for (const auto& [name, protocol] : kOperations) {
    if (name == operation.name) return protocol;
  }
  if (const mlir::Attribute* symbol = operation.attribute("symbol"))
    return symbol->text.starts_with("nvshmem") ? protocol_of_words(*symbol, kInSymbols) : std::nullopt;
  const mlir::Attribute* assembly = operation.attribute("asm_string");
  return assembly != nullptr ? protocol_of_words(*assembly, kInAssembly) : std::nullopt;
}

// Adds what a block does to `side`, and its lines to Program::folded if it is left out.
void survey_side(Context& context, const mlir::Block& block, bool is_left_out, ir::FoldedBranch::Side& side) {
  ir::Program& program = context.emit.builder.program;
  const ir::Location header = context.emit.where;
  for (const mlir::Operation& operation : block.operations) {
    for (const mlir::Region& region : operation.regions) {
      for (const mlir::Block& inner : region) survey_side(context, inner, is_left_out, side);
    }
    const std::optional<ir::Protocol> does = protocol_of_effect(operation);
    if (!does || operation.place == mlir::kNoPlace) continue;
    side.holds |= *does;
    ir::Location where = context.location_of(operation.place);
    for (;; where = program.callers[where.caller]) {
      if (is_left_out) program.folded.left_out.push_back({{where.file, where.line}, *does});
      if (where.caller == header.caller || where.caller == ir::kNone) break;
    }
    if (side.line == 0 && where.file == header.file) side.line = where.line;
  }
}

std::set<int32_t> blocks_reached_from(const mlir::Region& region, int32_t first) {
  std::set<int32_t> reached;
  for (std::vector<int32_t> pending{first}; !pending.empty();) {
    const int32_t block = pending.back();
    pending.pop_back();
    if (block < 0 || block >= std::ssize(region) || !reached.insert(block).second) continue;
    if (region[block].operations.empty()) continue;
    const std::vector<int32_t>& successors = region[block].operations.back().successors;
    pending.insert(pending.end(), successors.begin(), successors.end());
  }
  return reached;
}

}  // namespace

SideBlocks blocks_of(const mlir::Region& region) {
  SideBlocks blocks;
  for (const mlir::Block& block : region) blocks.push_back(&block);
  return blocks;
}

SideBlocks blocks_only_after(const mlir::Region& region, int32_t block, int32_t other) {
  const std::set<int32_t> shared = blocks_reached_from(region, other);
  SideBlocks blocks;
  for (const int32_t reached : blocks_reached_from(region, block)) {
    if (!shared.contains(reached)) blocks.push_back(&region[reached]);
  }
  return blocks;
}

void note_if_folded(Context& context, const Value& condition, const SideBlocks& then,
                    const SideBlocks& otherwise) {
  if (!is_truth(condition.type) || !condition.type.shape.empty()) return;
  const auto decided = constant_of(context.emit, condition);
  if (!decided) return;
  const ir::Block& before = context.emit.builder.current_block();
  ir::FoldedBranch branch{context.emit.where, before.empty() ? ir::kNone : before.back(), *decided != 0};
  for (const mlir::Block* block : then) survey_side(context, *block, !branch.condition, branch.then);
  for (const mlir::Block* block : otherwise) survey_side(context, *block, branch.condition, branch.otherwise);
  context.emit.builder.program.folded.branches.push_back(branch);
}

}  // namespace flowverify::triton
