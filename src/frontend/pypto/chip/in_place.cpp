#include <fmt/core.h>

#include <algorithm>

#include "frontend/pypto/chip/opcode_facts.h"
#include "frontend/pypto/chip/rules.h"

namespace flowverify::pypto::chip {
namespace {

int element_bits(const Tile& tile) {
  const std::optional<DType> type = element_type(tile.raw->type);
  return type ? bits_of(*type) : 0;
}

// The distance in elements from one index to the next, along each leading dimension that has more than one.
Dims pitches_of(const Tile& tile) {
  Dims pitches;
  const Dims& raw = tile.raw->shape;
  if (!bytes_of(*tile.raw)) return pitches;
  for (int axis = 0; axis + 1 < std::min(tile.tensor->shape.size(), raw.size()); ++axis) {
    if (tile.tensor->shape[axis] > 1)
      pitches.push_back(Dims(std::span(raw.begin() + axis + 1, raw.end())).product());
  }
  return pitches;
}

// The vector unit reads 256 bytes of a row before it writes any of them. So an output whose rows are no
// longer may lie on a narrower input that is broadcast along them.
bool has_same_short_rows(const Tile& input, const Tile& output) {
  constexpr int64_t kBitsAtATime = int64_t{256} * 8;
  const Dims& a = input.tensor->shape;
  const Dims& b = output.tensor->shape;
  return a.size() == b.size() && !a.empty() && std::equal(a.begin(), a.end() - 1, b.begin()) &&
         b.back() * element_bits(output) <= kBitsAtATime;
}

// An expansion of the outermost axes leaves each element of its input where it is, if the rows are equally
// far apart in both. It then only adds copies after them.
bool only_adds_copies(const Operation& operation, const Tile& input, const Tile& output) {
  const Dims& from = input.tensor->shape;
  const Dims& to = output.tensor->shape;
  if (operation.opcode != "EXPAND" || from.size() != to.size() || from.empty()) return false;
  int kept_from = 0;
  while (kept_from + 1 < from.size() && from[kept_from] == 1) ++kept_from;
  const Dims kept = pitches_of(input);
  const Dims all = pitches_of(output);
  return std::equal(from.begin() + kept_from, from.end(), to.begin() + kept_from) &&
         kept.size() <= all.size() && std::equal(kept.begin(), kept.end(), all.end() - kept.size());
}

// Why the output may not lie on the input as it does, or nothing.
std::string_view objection_to(const Operation& operation, const Tile& input, const Tile& output) {
  if (cannot_work_in_place(operation) && !operation.issue.names_its_target)
    return "this instruction cannot work in place";
  if (input.bytes.begin != output.bytes.begin ||
      !(input.tensor->residence.offset == output.tensor->residence.offset))
    return "they do not start at the same byte";
  if (element_bits(input) != element_bits(output)) return "their elements differ in width";
  if (only_adds_copies(operation, input, output)) return {};
  if (!(input.tensor->shape == output.tensor->shape) && !has_same_short_rows(input, output))
    return "their shapes differ";
  if (!(pitches_of(input) == pitches_of(output))) return "their rows are not equally far apart";
  return {};
}

void check_overlaps(const Leaf& leaf, size_t index, const Tile& output, Faults& faults) {
  const Step& step = leaf.steps[index];
  const auto report = [&](const Tile& other, std::string_view role, std::string_view objection) {
    faults.add({.rule = "in place",
                .message = fmt::format("{} writes tensor {} over its own {} {} in {}, but {}", name_of(step),
                                       output.tensor->magic, role, other.tensor->magic,
                                       describe_bytes(output, other), objection),
                .parties = {party_of(leaf, index)}});
  };
  for (const Input& input : step.inputs) {
    if (input.is_token || !overlap(input.tile, output)) continue;
    // Any further output is a temporary, which the instruction uses at will.
    const std::string_view objection =
        &output == step.outputs.data() || step.operation->issue.demands_in_place
            ? objection_to(*step.operation, input.tile, output)
            : "only its first output may lie on an input";
    if (!objection.empty()) report(input.tile, "input", objection);
  }
  for (const Tile& other : step.outputs) {
    if (&other < &output && overlap(other, output))
      report(other, "output", "each output needs bytes of its own");
  }
}

void check_update(const Leaf& leaf, size_t index, Faults& faults) {
  const Step& step = leaf.steps[index];
  const auto updated = std::ranges::find(step.inputs, updated_input_of(*step.operation), &Input::position);
  if (updated == step.inputs.end() || step.outputs.empty()) return;
  const Tile& output = step.outputs.front();
  if (!output.on_chip() || output.space.memory != updated->tile.space.memory ||
      overlap(output, updated->tile))
    return;
  faults.add(
      {.rule = "update",
       .message = fmt::format(
           "{} can only update tensor {} where it is, in {}, but its result is expected in {}", name_of(step),
           updated->tile.tensor->magic, describe_bytes(updated->tile), describe_bytes(output)),
       .parties = {party_of(leaf, index)}});
}

}  // namespace

void check_in_place(const Leaf& leaf, Faults& faults) {
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    for (const Tile& output : leaf.steps[index].outputs) {
      if (output.on_chip()) check_overlaps(leaf, index, output, faults);
    }
    check_update(leaf, index, faults);
  }
}

void check_accumulators(const Function& function, Faults& faults) {
  for (const Operation& operation : function.operations) {
    const std::optional<size_t> position = updated_input_of(operation);
    if (!position || operation.outputs.empty()) continue;
    const LogicalTensor* sum = function.tensor(operation.inputs[*position]);
    const LogicalTensor* result = function.tensor(operation.outputs.front());
    if (sum == nullptr || result == nullptr || sum->memory != MemoryKind::kAccumulator ||
        sum->raw == result->raw)
      continue;
    faults.add({.rule = "accumulator",
                .message = fmt::format(
                    "{} adds to tensor {} where it is, but its result {} is in another raw tensor",
                    name_of(operation), sum->magic, result->magic),
                .parties = {{&function, &operation}}});
  }
}

}  // namespace flowverify::pypto::chip
