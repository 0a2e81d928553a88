#include <fmt/core.h>

#include <map>
#include <optional>

#include "frontend/pypto/chip/conflicts.h"
#include "frontend/pypto/chip/opcode_facts.h"
#include "frontend/pypto/chip/rules.h"

namespace flowverify::pypto::chip {
namespace {

// The scales of a product lie at an address that follows from its operand's, so nothing allocates them.
bool needs_allocation(const Tile& tile) { return tile.space.memory < MemoryKind::kGlobal; }

}  // namespace

// The scheduler knows only the dependencies, so it keeps two uses of a buffer apart only if those do.
void check_shared_buffers(const Leaf& leaf, const frontend::OrderJudge& judge, Faults& faults) {
  std::optional<StepOrder> order;
  for_each_conflict(leaf, [&](const Use& earlier, const Use& later) {
    // The run of the program judges the uses of one raw tensor.
    const auto owner = [](const Use& use) { return use.tile->raw->owner.value_or(use.tile->raw->magic); };
    if (!later.tile->on_chip() || owner(earlier) == owner(later)) return;
    if (!order) order = StepOrder::of_dependencies(leaf, judge);
    if (order->precedes(earlier.step, later.step)) return;
    const auto describe = [&](const Use& use) {
      return fmt::format("{} {} tensor {}", name_of(leaf.steps[use.step]), use.writes() ? "writes" : "reads",
                         use.tile->tensor->magic);
    };
    faults.add({.rule = "shared buffer",
                .message = fmt::format("{} and {}, both in {}, and neither depends on the other",
                                       describe(later), describe(earlier), describe_bytes(*later.tile)),
                .parties = {party_of(leaf, later.step), party_of(leaf, earlier.step)}});
  });
}

// A buffer gets one allocation, so a tile of another memory would be left with an address that is not its
// own.
void check_one_memory_for_each_buffer(const Leaf& leaf, Faults& faults) {
  std::map<int64_t, const Tile*> first_tiles;  // by buffer id
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    for (const Tile& output : leaf.steps[index].outputs) {
      if (!needs_allocation(output)) continue;
      const Tile& first = *first_tiles.try_emplace(output.space.number, &output).first->second;
      if (first.space.memory == output.space.memory) continue;
      faults.add(
          {.rule = "two memories",
           .message = fmt::format("{} writes tensor {} to {}, but tensor {} has that buffer id in {}",
                                  name_of(leaf.steps[index]), output.tensor->magic, describe_bytes(output),
                                  first.tensor->magic, name_of(first.space.memory)),
           .parties = {party_of(leaf, index)}});
    }
  }
}

void check_buffers_are_allocated(const Leaf& leaf, Faults& faults) {
  std::map<int64_t, int> allocations;  // by buffer id
  for (const Function* part : leaf.parts) {
    for (const Operation& operation : part->operations) {
      if (!allocates(operation) || operation.outputs.empty()) continue;
      if (const LogicalTensor* tensor = part->tensor(operation.outputs.front()))
        ++allocations[tensor->residence.buffer];
    }
  }
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    for (const Tile& output : leaf.steps[index].outputs) {
      const int count = allocations[output.tensor->residence.buffer];
      if (count == 1 || !needs_allocation(output)) continue;
      faults.add({.rule = "allocation",
                  .message = fmt::format("{} writes to {}, which {}", name_of(leaf.steps[index]),
                                         describe_bytes(output),
                                         count == 0 ? "nothing allocates" : "is allocated more than once"),
                  .parties = {party_of(leaf, index)}});
    }
  }
}

void check_no_allocation_is_left(const Leaf& leaf, Faults& faults) {
  for (const Function* part : leaf.parts) {
    for (const Operation& operation : part->operations) {
      if (!allocates(operation)) continue;
      faults.add({.rule = "allocation left",
                  .message = fmt::format("{} is still in the leaf, and the device has no such instruction",
                                         name_of(operation)),
                  .parties = {{part, &operation}}});
    }
  }
}

}  // namespace flowverify::pypto::chip
