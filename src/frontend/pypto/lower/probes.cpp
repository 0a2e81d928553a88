#include "frontend/pypto/lower/probes.h"

#include <algorithm>

#include "frontend/pypto/names/leaf_lines.h"

namespace flowverify::pypto {
namespace {

using ProbeRole = ir::ProbeLabel::Role;

// The root's tensor that a call passes for this tensor of its leaf.
std::optional<ir::Origin::Tensor> operand_of_call(const Part& part, Magic tensor) {
  if (part.call() == nullptr) return std::nullopt;
  const Function& root = part.caller()->function;
  const auto among = [&](const std::vector<Port>& ports, const std::vector<Magic>& operands) {
    const auto port = std::ranges::find(ports, tensor, &Port::tensor);
    return port == ports.end() ? nullptr : root.tensor(operands[port - ports.begin()]);
  };
  const LogicalTensor* operand = among(part.function.incasts, part.call()->inputs);
  if (operand == nullptr) operand = among(part.function.outcasts, part.call()->outputs);
  if (operand == nullptr) return std::nullopt;
  return ir::Origin::Tensor{operand->magic, root.raws[operand->raw].magic};
}

const LeafLines::Original* original_of(const Lowering& op) {
  const LeafLines* lines = op.part.call() != nullptr ? op.part.call()->leaf_lines.get() : nullptr;
  if (lines == nullptr) return nullptr;
  const auto found = lines->by_operation.find(op.operation.magic);
  return found == lines->by_operation.end() ? nullptr : &found->second;
}

ProbeRole role_of_result(const Lowering& op, int position) {
  if (position > 0) return ProbeRole::kComputed;
  if (op.store) return op.store->folds ? ProbeRole::kFolded : ProbeRole::kStored;
  const bool loads = op.operation.placement && !op.operation.placement->in_output && op.inputs() > 0;
  return loads ? ProbeRole::kLoaded : ProbeRole::kComputed;
}

// A result in a leaf goes by the numbers that it had before the body was split, so that it can be found in
// the stages on both sides of the split.
ir::ProbeLabel label_of_result(Lowering& op, int position) {
  Tensor& output = op.output_tensor(position);
  ir::ProbeLabel label{.opcode = op.operation.opcode,
                       .operation = op.operation.magic,
                       .function = op.part.provenance,
                       .call = op.part.call() != nullptr ? op.part.call()->magic : ir::kNone,
                       .role = role_of_result(op, position),
                       .position = position,
                       .tensor = output.raw().symbol,
                       .id = output.logical->magic,
                       .storage = output.raw().magic,
                       .ambiguous = op.part.call() != nullptr};
  if (const LeafLines::Original* original = original_of(op)) {
    label.operation = original->magic;
    if (position == 0 && original->result.id != ir::kNone) {
      label.id = original->result.id;
      label.storage = original->result.storage;
      label.ambiguous = false;
    }
  }
  if (const auto operand = operand_of_call(op.part, output.logical->magic)) {
    label.storage = operand->storage;
    label.crosses_call = true;
  }
  output.probed_as = {label.id, label.storage};

  for (int index = 0; index < op.inputs(); ++index) {
    const Tensor& input = op.input_tensor(index);
    const auto operand = operand_of_call(op.part, input.logical->magic);
    const ir::Origin::Tensor own{input.logical->magic, input.raw().magic};
    const ir::Origin::Tensor numbers = input.probed_as.value_or(operand.value_or(own));
    label.input_ids.push_back(numbers.id);
    label.input_storages.push_back(numbers.storage);
    if (index == 0 && label.role == ProbeRole::kLoaded) label.crosses_call = operand.has_value();
  }
  return label;
}

// Frame::valid would settle them, and a probe must leave the tensor as it finds it.
Extents extents_known(Lowering& op, const Tensor& tensor) {
  if (tensor.valid) return *tensor.valid;
  const Home& home = tensor.home;
  if (home.storage == nullptr || !(tensor.logical->shape == tensor.raw().shape))
    return op.algebra.constants(tensor.logical->shape);
  return home.frame.empty() ? home.storage->shape : home.frame;
}

ir::ProbeLayout<ExprId> layout_of_result(Lowering& op, int position, const Slice& target) {
  Tensor& output = op.output_tensor(position);
  ir::ProbeLayout<ExprId> layout{.padded_shape = op.frame.shape(output),
                                 .storage_shape = target.bounds(),
                                 .offset = op.frame.offset(output)};
  const ProbeRole role = role_of_result(op, position);
  if (role == ProbeRole::kLoaded) {
    const Extents& start = op.frame.offset(op.input_tensor(0));
    const Extents within = op.placement_offset(false);
    layout.part_offset = within.size() == start.size() ? op.algebra.add(start, within) : start;
  } else if (role != ProbeRole::kComputed) {
    layout.part_offset = target.box.offset;
  }
  for (int index = 0; index < op.inputs(); ++index) {
    const Extents valid = extents_known(op, op.input_tensor(index));
    layout.input_shapes.push_back(op.algebra.constant(std::ssize(valid)));
    layout.input_shapes.insert(layout.input_shapes.end(), valid.begin(), valid.end());
  }
  return layout;
}

bool holds_values(const Storage& storage) {
  const auto is_view_of_window = [](const Storage::Move& move) {
    return move.source.storage->window.has_value();
  };
  return !storage.window && !storage.is_token && std::ranges::none_of(storage.moves, is_view_of_window);
}

void probe_result(Lowering& op, int position) {
  Tensor& output = op.output_tensor(position);
  // An output that the operation has not written is scratch space.
  if (!output.valid || output.home.storage == nullptr) return;
  const bool is_store = position == 0 && op.store;
  const Slice target = is_store ? op.store->target : op.frame.slice(output, *output.valid);
  const Slice& value = is_store ? op.store->value : target;
  if (!holds_values(*value.storage)) return;

  ir::Probe probe{.label = label_of_result(op, position), .layout = layout_of_result(op, position, target)};
  Tokens after = op.after;
  probe.region = Memory::region(op.memory.read(value, after));
  op.writer.steer(std::move(probe), std::move(after));
}

}  // namespace

void add_probes(Lowering& op) {
  for (int position = 0; position < op.outputs(); ++position) probe_result(op, position);
}

}  // namespace flowverify::pypto
