#include "frontend/pypto/chip/leaf.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "frontend/pypto/chip/opcode_facts.h"
#include "frontend/pypto/chip/origins.h"
#include "frontend/pypto/chip/sync_steps.h"
#include "frontend/pypto/lower/mix.h"
#include "frontend/pypto/lower/topological_order.h"

namespace flowverify::pypto::chip {
namespace {

using Steps = std::vector<Step>;

// Nothing if its instructions are for several cores, or if it has none.
std::optional<Core> only_core_of(const Function& function) {
  std::optional<Core> only;
  for (const Operation& operation : function.operations) {
    if (!is_instruction(operation)) continue;
    const Core core = pipes_of(function, operation).end.core;
    if (only.value_or(core) != core) return std::nullopt;
    only = core;
  }
  return only;
}

// Before a leaf is scheduled, its list is in no particular order.
std::vector<const Operation*> operations_in_order(const Function& function, bool scheduled) {
  std::vector<const Operation*> ordered;
  std::vector<Node> nodes;
  for (const Operation& operation : function.operations) {
    ordered.push_back(&operation);
    if (!scheduled) nodes.push_back(node_of(operation));
  }
  if (scheduled) return ordered;
  const std::vector<size_t> order = schedule(nodes).order;
  std::ranges::transform(order, ordered.begin(), [&](size_t index) { return &function.operations[index]; });
  return ordered;
}

// Their operands are left for later.
Steps steps_of(const Function& function, const Chip& chip, bool scheduled) {
  const std::optional<Core> core = chip.has_cross_core_flags ? only_core_of(function) : std::nullopt;
  Steps steps;
  for (const Operation* operation : operations_in_order(function, scheduled)) {
    if (is_instruction(*operation)) {
      const Pipes pipes = pipes_of(function, *operation);
      steps.push_back(
          {.function = &function, .operation = operation, .start = pipes.start, .end = pipes.end});
    } else if (std::optional<Step> sync = sync_step(function, *operation, core)) {
      steps.push_back(std::move(*sync));
    }
  }
  return steps;
}

// Takes steps from each part in turn, until it waits for a flag that another has yet to set. If all are
// stuck, the first goes on regardless. This only chooses a listing: whether a wait really hangs is judged
// later.
Steps interleave(std::vector<Steps> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  Steps steps;
  std::vector<size_t> taken(parts.size());
  std::map<Flag, int> pending;
  const auto is_unset = [&](const Flag& flag) {
    return flag.kind != Flag::Kind::kPlain && pending[flag] <= 0;
  };
  for (bool stuck = false;;) {
    const size_t before = steps.size();
    for (size_t part = 0; part < parts.size(); ++part) {
      for (; taken[part] < parts[part].size(); ++taken[part]) {
        Step& step = parts[part][taken[part]];
        const bool waits = step.kind == Step::Kind::kWait;
        if (!std::exchange(stuck, false) && waits && std::ranges::any_of(step.flags, is_unset)) break;
        for (const Flag& flag : step.flags) pending[flag] += waits ? -1 : 1;
        steps.push_back(std::move(step));
      }
    }
    if (stuck) return steps;
    stuck = steps.size() == before;
  }
}

// Gives the instructions of a leaf their operands.
class Operands {
 public:
  Operands(Leaf& leaf, bool scheduled) : leaf_(leaf), scheduled_(scheduled), origins_(leaf.parts) {
    for (size_t index = 0; index < leaf.steps.size(); ++index) note_step(index);
  }

  void fill_in() {
    for (Step& step : leaf_.steps) add_outputs(step);
    for (Step& step : leaf_.steps) add_inputs(step);
  }

 private:
  void note_step(size_t index) {
    const Step& step = leaf_.steps[index];
    step_of_[step.operation] = index;
    for (const Magic token : step.operation->tokens_out)
      token_makers_[{step.function, token}].push_back(index);
    if (step.end.core == Core::kCube) return;
    for (const Magic input : step.operation->inputs) {
      for (const Origins::Origin& origin : origins_.of(input))
        readers_.try_emplace(origin.tensor, step.end.core);
    }
  }

  // The cube core can write to either UB, or with two outputs to both. Until a pass notes which one it is, it
  // is that of the core that reads the tile.
  Core target_core_of(const Step& step, size_t output) const {
    const Operation& operation = *step.operation;
    if (step.end.core != Core::kCube) return step.end.core;
    if (operation.outputs.size() > 1) return output == 0 ? Core::kVector0 : Core::kVector1;
    if (leaf_.parts.size() > 1)
      return operation.issue.target_vector_core == 1 ? Core::kVector1 : Core::kVector0;
    const auto reader = readers_.find(operation.outputs[output]);
    return reader == readers_.end() ? Core::kVector0 : reader->second;
  }

  // A tensor that is not listed is left out. The run of the program reports it.
  void add_outputs(Step& step) const {
    const Operation& operation = *step.operation;
    for (size_t position = 0; position < operation.outputs.size(); ++position) {
      const LogicalTensor* tensor = step.function->tensor(operation.outputs[position]);
      if (tensor == nullptr || is_token_output(operation, position)) continue;
      step.outputs.push_back(tile_of(*step.function, *tensor, target_core_of(step, position), scheduled_));
    }
  }

  void add_inputs(Step& step) {
    const Operation& operation = *step.operation;
    for (size_t position = 0; position < operation.inputs.size(); ++position) {
      const LogicalTensor* tensor = step.function->tensor(operation.inputs[position]);
      if (tensor == nullptr) continue;
      Input input{tile_of(*step.function, *tensor, step.end.core, scheduled_), position,
                  is_token_input(operation, position)};
      input.makers = makers_of(input, operation);
      step.inputs.push_back(std::move(input));
    }
    for (const Magic token : operation.tokens_in) {
      const std::vector<size_t>& makers = token_makers_[{step.function, token}];
      step.token_makers.insert(step.token_makers.end(), makers.begin(), makers.end());
    }
  }

  std::vector<Maker> makers_of(const Input& input, const Operation& reader) const {
    std::vector<Maker> makers;
    for (const Origins::Origin& origin : origins_.of(input.tile.tensor->magic)) {
      const auto found = step_of_.find(origin.maker);
      if (found == step_of_.end() || origin.maker == &reader) continue;
      Maker maker{found->second};
      for (const Tile& output : leaf_.steps[maker.step].outputs) {
        if (output.tensor->magic == origin.tensor) maker.written = output;
      }
      if (!maker.written || !are_separate_parts(*maker.written, input.tile)) makers.push_back(maker);
    }
    return makers;
  }

  Leaf& leaf_;
  const bool scheduled_;
  const Origins origins_;
  std::unordered_map<const Operation*, size_t> step_of_;
  std::map<std::pair<const Function*, Magic>, std::vector<size_t>> token_makers_;
  std::unordered_map<Magic, Core> readers_;  // by tensor, a vector core that reads it
};

}  // namespace

std::vector<Leaf> leaves_in(const std::vector<Function>& body, const Chip& chip, bool scheduled) {
  std::vector<Leaf> leaves;
  std::map<std::string_view, size_t> mix_leaves;
  for (const Function& function : body) {
    if (function.graph_type != GraphType::kLeaf) continue;
    const std::string_view whole = mix_leaf_of(function.name);
    const size_t index =
        whole.empty() ? leaves.size() : mix_leaves.try_emplace(whole, leaves.size()).first->second;
    if (index == leaves.size())
      leaves.push_back({.name = whole.empty() ? function.name : std::string(whole)});
    leaves[index].parts.push_back(&function);
  }
  for (Leaf& leaf : leaves) {
    std::vector<Steps> parts;
    parts.reserve(leaf.parts.size());
    for (const Function* part : leaf.parts) parts.push_back(steps_of(*part, chip, scheduled));
    leaf.steps = interleave(std::move(parts));
    Operands(leaf, scheduled).fill_in();
  }
  return leaves;
}

}  // namespace flowverify::pypto::chip
