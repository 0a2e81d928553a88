#include "frontend/triton/prepare/operations.h"

#include <algorithm>
#include <string_view>

#include "frontend/triton/read/ptx.h"

namespace flowverify::triton::preparing {
namespace {

// With all of `arith` and `math`, these have no effect but what their regions have.
// clang-format off
constexpr std::string_view kPureOperations[] = {
    "cf.br", "cf.cond_br", "scf.condition", "scf.for", "scf.if", "scf.yield", "tt.addptr", "tt.advance",
    "tt.approx_divf", "tt.bitcast", "tt.broadcast", "tt.cat", "tt.clampf", "tt.dot", "tt.dot_scaled",
    "tt.expand_dims", "tt.fp_to_fp", "tt.gather", "tt.get_num_programs", "tt.get_program_id",
    "tt.histogram", "tt.int_to_ptr", "tt.join", "tt.make_range", "tt.make_tensor_descriptor",
    "tt.make_tensor_ptr", "tt.map_elementwise", "tt.map_elementwise.return", "tt.mulhiui",
    "tt.precise_divf", "tt.precise_sqrt", "tt.ptr_to_int", "tt.reduce", "tt.reduce.return", "tt.reshape",
    "tt.return", "tt.scan", "tt.scan.return", "tt.splat", "tt.split", "tt.trans", "tt.unsplat",
    "ttg.convert_layout", "ttg.fp4_to_fp", "ttg.memdesc_index", "ttg.memdesc_reinterpret",
    "ttg.memdesc_reshape", "ttg.memdesc_subslice", "ttg.memdesc_trans", "ub.poison"};
// clang-format on

Effect effect_by_name(std::string_view name) {
  static const std::unordered_map<std::string_view, Effect> kEffects = [] {
    std::unordered_map<std::string_view, Effect> table;
    for (const std::string_view pure : kPureOperations) table.emplace(pure, Effect::kNone);
    table.emplace(kInlinedBody, Effect::kNone);
    for (const std::string_view barrier : {"gpu.barrier", "ttg.barrier"})
      table.emplace(barrier, Effect::kOrder);
    for (const std::string_view atomic : {"tt.atomic_cas", "tt.atomic_load", "tt.atomic_rmw"})
      table.emplace(atomic, Effect::kAtomic);
    return table;
  }();
  if (name.starts_with("arith.") || name.starts_with("math.")) return Effect::kNone;
  const auto found = kEffects.find(name);
  return found == kEffects.end() ? Effect::kOther : found->second;
}

// Assembly and extern calls that are declared pure count as reads, since real ones do load from memory.
Effect effect_without_regions(const Operation& operation) {
  if (operation.name == "tt.load")
    return operation.number("isVolatile").value_or(0) != 0 ? Effect::kAtomic : Effect::kRead;
  const bool is_assembly = operation.name == "tt.elementwise_inline_asm";
  if (!is_assembly && operation.name != "tt.extern_elementwise") return effect_by_name(operation.name);
  if (operation.number("pure") == 1) return Effect::kRead;
  return is_assembly ? Effect::kAtomic : Effect::kOther;
}

bool is_assembly_that_only_orders(const Operation& operation) {
  constexpr std::string_view kOpcodes[] = {"bar", "barrier", "fence", "membar", "nanosleep"};
  const mlir::Attribute* text = operation.attribute("asm_string");
  if (text == nullptr) return false;
  const ptx::Parsed parsed = ptx::parse(text->text);
  return !parsed.error && std::ranges::all_of(parsed.instructions, [&](const ptx::Instruction& instruction) {
    return std::ranges::find(kOpcodes, instruction.opcode) != std::end(kOpcodes);
  });
}

void rename_definitions(Operation& operation, Kernel& kernel, Renaming& renaming) {
  const auto refresh = [&](std::vector<ValueId>& values) {
    for (ValueId& value : values) value = renaming[value] = add_value(kernel, kernel.types[value]);
  };
  for (ValueId& operand : operation.operands) {
    if (const auto found = renaming.find(operand); found != renaming.end()) operand = found->second;
  }
  for (Region& region : operation.regions) {
    for (Block& block : region) {
      refresh(block.arguments);
      for (Operation& inner : block.operations) rename_definitions(inner, kernel, renaming);
    }
  }
  refresh(operation.results);
}

}  // namespace

bool has_own_effect(const Operation& operation) {
  if (effect_without_regions(operation) > Effect::kRead) return true;
  // Blocks are in an order in which only a loop branches backwards.
  for (const Region& region : operation.regions) {
    for (int32_t position = 0; position < std::ssize(region); ++position) {
      const std::vector<int32_t>& successors = region[position].operations.back().successors;
      if (std::ranges::any_of(successors, [&](int32_t next) { return next <= position; })) return true;
    }
  }
  return false;
}

Effect effect_of(const Operation& operation, const Kernel& kernel) {
  Effect effect = effect_without_regions(operation);
  if (!operation.regions.empty()) {
    if (has_own_effect(operation)) return Effect::kOther;
    for (const Region& region : operation.regions) {
      for (const Block& block : region) {
        for (const Operation& inner : block.operations) {
          effect = std::max(effect, effect_of(inner, kernel));
          if (effect > Effect::kRead) return Effect::kOther;
        }
      }
    }
    return effect;
  }
  const bool stands_alone =
      operation.operands.empty() &&
      std::ranges::none_of(operation.results, [&](ValueId result) { return kernel.is_used[result]; });
  if (effect == Effect::kOrder && !stands_alone) return Effect::kOther;
  return effect == Effect::kAtomic && stands_alone && is_assembly_that_only_orders(operation) ? Effect::kOrder
                                                                                              : effect;
}

ValueId add_value(Kernel& kernel, mlir::Type type) {
  kernel.types.push_back(std::move(type));
  kernel.is_used.push_back(false);
  return static_cast<ValueId>(kernel.types.size() - 1);
}

std::vector<ValueId> add_values_like(Kernel& kernel, std::span<const ValueId> values) {
  std::vector<ValueId> added;
  for (const ValueId value : values) added.push_back(add_value(kernel, kernel.types[value]));
  return added;
}

Operation constant_operation(ValueId result, int64_t number, mlir::PlaceId place) {
  return {.name = "arith.constant",
          .results = {result},
          .attributes = {{"value", {.numbers = {number}, .text = std::to_string(number)}}},
          .place = place};
}

void append_copies(std::vector<Operation>& operations, std::span<const ValueId> from,
                   std::span<const ValueId> to) {
  for (size_t i = 0; i < to.size(); ++i)
    operations.push_back({.name = "ttg.convert_layout", .operands = {from[i]}, .results = {to[i]}});
}

Operation clone(const Operation& operation, Kernel& kernel, Renaming& renaming) {
  Operation copy = operation;
  rename_definitions(copy, kernel, renaming);
  return copy;
}

}  // namespace flowverify::triton::preparing
