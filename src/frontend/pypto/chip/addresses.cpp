#include <fmt/core.h>

#include <map>
#include <set>

#include "frontend/pypto/chip/rules.h"

namespace flowverify::pypto::chip {
namespace {

// What is wrong with where a tile lies, or nothing.
std::string misplacement_of(const Tile& tile, const Chip& chip) {
  const auto size = chip.sizes.find(tile.space.memory);
  // The small tables and the scales of a product follow rules of their own, which no dump shows.
  if (size == chip.sizes.end() && tile.space.kind != Space::Kind::kStack) return {};
  if (tile.bytes.begin < 0) return "before the start of that memory";
  if (tile.on_chip() && tile.bytes.end > size->second)
    return fmt::format("past the end of that memory, which has {} bytes on chip {}", size->second,
                       chip.architecture);
  if (const int64_t needed = bytes_of(*tile.raw).value_or(0); tile.bytes.size() < needed)
    return fmt::format("but it needs {} bytes", needed);
  if (tile.on_chip() && tile.bytes.begin % kAlignment != 0)
    return fmt::format("which do not start on a multiple of {}", kAlignment);
  return {};
}

bool start_together(const Tile& a, const Tile& b) {
  return a.space == b.space && a.bytes.begin == b.bytes.begin;
}

std::string describe_place(const Tile& tile) {
  const bool is_in_a_ub =
      tile.space.kind == Space::Kind::kAddressed && tile.space.memory == MemoryKind::kUnifiedBuffer;
  return describe_bytes(tile) + (is_in_a_ub ? " on " + name_of(static_cast<Core>(tile.space.number)) : "");
}

}  // namespace

void check_addresses(const Leaf& leaf, const Chip& chip, Faults& faults) {
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    const Step& step = leaf.steps[index];
    const auto check = [&](const Tile& tile, std::string_view verb) {
      const std::string wrong = misplacement_of(tile, chip);
      if (wrong.empty()) return;
      faults.add({.rule = "address",
                  .message = fmt::format("{} {} tensor {} at {}, {}", name_of(step), verb, tile.tensor->magic,
                                         describe_bytes(tile), wrong),
                  .parties = {party_of(leaf, index)}});
    };
    for (const Tile& output : step.outputs) check(output, "writes");
    for (const Input& input : step.inputs) {
      if (!input.is_token) check(input.tile, "reads");
    }
    // One instruction can fill both UBs, but it is given only one address.
    if (step.operation->opcode == "L0C_COPY_UB_DUAL_DST" && step.outputs.size() == 2 &&
        step.outputs[0].bytes.begin != step.outputs[1].bytes.begin) {
      faults.add({.rule = "two targets",
                  .message = fmt::format(
                      "{} writes to one address in both UBs, but its outputs are at {} and at {}",
                      name_of(step), describe_place(step.outputs[0]), describe_place(step.outputs[1])),
                  .parties = {party_of(leaf, index)}});
    }
  }
}

// A tensor that has a place in the stack is addressed there, and no longer where the call says.
void check_ports_are_not_in_the_stack(const Leaf& leaf, Faults& faults) {
  std::set<std::pair<const Function*, int32_t>> passed;  // by raw tensor
  for (const Function* part : leaf.parts) {
    for (const auto* ports : {&part->incasts, &part->outcasts}) {
      for (const Port& port : *ports) {
        if (const LogicalTensor* tensor = part->tensor(port.tensor)) passed.emplace(part, tensor->raw);
      }
    }
  }
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    const Step& step = leaf.steps[index];
    const auto check = [&](const Tile& tile) {
      if (tile.space.kind != Space::Kind::kStack || !passed.contains({step.function, tile.tensor->raw}))
        return;
      faults.add({.rule = "port in the stack",
                  .message = fmt::format("{} looks for tensor {} in {}, but it is one that the call passes",
                                         name_of(step), tile.tensor->magic, describe_bytes(tile)),
                  .parties = {party_of(leaf, index)}});
    };
    for (const Input& input : step.inputs) {
      if (!input.is_token) check(input.tile);
    }
    for (const Tile& output : step.outputs) check(output);
  }
}

void check_makers_and_readers_agree(const Leaf& leaf, Faults& faults) {
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    for (const Input& input : leaf.steps[index].inputs) {
      for (const Maker& maker : input.makers) {
        if (input.is_token || !maker.written || start_together(*maker.written, input.tile)) continue;
        // The run of the program follows the tensors that the call passes.
        if (input.tile.space.kind == Space::Kind::kShared &&
            maker.written->space.kind == Space::Kind::kShared)
          continue;
        faults.add({.rule = "elsewhere",
                    .message = fmt::format("{} reads tensor {} from {}, but {} wrote it to {}",
                                           name_of(leaf.steps[index]), input.tile.tensor->magic,
                                           describe_place(input.tile), name_of(leaf.steps[maker.step]),
                                           describe_place(*maker.written)),
                    .parties = {party_of(leaf, index), party_of(leaf, maker.step)}});
      }
    }
  }
}

void check_one_core_for_each_part(const Leaf& leaf, Faults& faults) {
  std::map<const Function*, size_t> first_steps;
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    const Step& step = leaf.steps[index];
    if (step.kind != Step::Kind::kInstruction) continue;
    const size_t first = first_steps.try_emplace(step.function, index).first->second;
    if (leaf.steps[first].start.core == step.start.core) continue;
    faults.add({.rule = "core",
                .message = fmt::format("{} and {} are in one function, which a single core runs",
                                       name_of(step), name_of(leaf.steps[first])),
                .parties = {party_of(leaf, index), party_of(leaf, first)}});
  }
}

}  // namespace flowverify::pypto::chip
