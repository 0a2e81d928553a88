#include "frontend/pypto/chip/allocations.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <set>

#include "frontend/pypto/chip/opcode_facts.h"
#include "frontend/pypto/chip/origins.h"
#include "frontend/pypto/chip/tile.h"
#include "frontend/pypto/lower/topological_order.h"

namespace flowverify::pypto::chip {
namespace {

// Nothing for a tensor that is not listed.
std::optional<Magic> owner_of(const Function& function, Magic magic) {
  const LogicalTensor* tensor = function.tensor(magic);
  if (tensor == nullptr) return std::nullopt;
  const RawTensor& raw = function.raws[tensor->raw];
  return raw.owner.value_or(raw.magic);
}

// What a leaf does with one of its outcasts.
struct OutcastUse {
  bool is_written = false;
  // The incasts that it may be written over, the nearest first. Each is read by one instruction, on which the
  // outcast's only write depends.
  std::vector<size_t> sources;
};

std::vector<size_t> incasts_behind(const Function& leaf, const Origins& origins, Magic outcast) {
  std::vector<size_t> positions;
  std::set<Magic> seen = {outcast};
  for (std::deque<Magic> pending = {outcast}; !pending.empty(); pending.pop_front()) {
    for (const auto& [tensor, maker] : origins.of(pending.front())) {
      if (maker != nullptr) {
        std::ranges::copy_if(maker->inputs, std::back_inserter(pending),
                             [&](Magic input) { return seen.insert(input).second; });
      } else if (const auto port = std::ranges::find(leaf.incasts, tensor, &Port::tensor);
                 port != leaf.incasts.end()) {
        positions.push_back(port - leaf.incasts.begin());
      }
    }
  }
  return positions;
}

std::vector<OutcastUse> outcast_uses(const Function& leaf) {
  std::map<std::optional<Magic>, int> reads;  // by raw tensor
  std::map<std::optional<Magic>, int> writes;
  for (const Operation& operation : leaf.operations) {
    if (!is_instruction(operation)) continue;
    for (const Magic input : operation.inputs) ++reads[owner_of(leaf, input)];
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      if (!is_token_output(operation, i)) ++writes[owner_of(leaf, operation.outputs[i])];
    }
  }
  const Function* const only = &leaf;
  const Origins origins({&only, 1});
  std::vector<OutcastUse> uses;
  for (const Port& outcast : leaf.outcasts) {
    const int count = writes[owner_of(leaf, outcast.tensor)];
    OutcastUse& use = uses.emplace_back(OutcastUse{.is_written = count > 0});
    if (count == 1) use.sources = incasts_behind(leaf, origins, outcast.tensor);
    std::erase_if(use.sources,
                  [&](size_t position) { return reads[owner_of(leaf, leaf.incasts[position].tensor)] != 1; });
  }
  return uses;
}

// From the first byte of the box that a call names for an operand, to its last. Each operand's arguments are
// an address, and then its offsets, its sizes and its raw tensor's sizes. Nothing if they are not constants.
std::optional<ByteRange> part_named(const Function& root, const Operation& call, size_t operand,
                                    const RawTensor& raw) {
  const std::optional<int64_t> bytes = bytes_of(raw);
  const int dimensions = raw.shape.size();
  if (bytes.value_or(0) == 0 || operand >= call.operand_arguments.size()) return std::nullopt;
  const std::vector<TermId>& arguments = call.operand_arguments[operand];
  if (std::ssize(arguments) < 1 + 2 * dimensions) return std::nullopt;
  int64_t first = 0;
  int64_t last = 0;
  for (int axis = 0; axis < dimensions; ++axis) {
    const Term& offset = root.terms[arguments[1 + axis]];
    const Term& size = root.terms[arguments[1 + dimensions + axis]];
    if (offset.kind != Term::Kind::kConstant || size.kind != Term::Kind::kConstant) return std::nullopt;
    if (offset.value < 0 || offset.value >= raw.shape[axis] || size.value < 1) return std::nullopt;
    first = first * raw.shape[axis] + offset.value;
    last = last * raw.shape[axis] + offset.value + std::min(size.value, raw.shape[axis] - offset.value) - 1;
  }
  const int64_t bits = bits_of(*element_type(raw.type));
  return ByteRange{first * bits / 8, ((last + 1) * bits + 7) / 8};
}

class WorkspaceReader {
 public:
  WorkspaceReader(const Function& root, const Callees& callees) : root_(root), callees_(callees) {
    for (const auto* ports : {&root.incasts, &root.outcasts}) {
      for (const Port& port : *ports) outside_.insert(owner_of(root, port.tensor));
    }
  }

  Workspace read() && {
    std::vector<Node> nodes;
    nodes.reserve(root_.operations.size());
    for (const Operation& operation : root_.operations) nodes.push_back(node_of(operation));
    for (const size_t index : schedule(nodes).order) add_call(root_.operations[index]);
    return std::move(result_);
  }

 private:
  void add_call(const Operation& call) {
    result_.calls.push_back(&call);
    const Function* leaf = callees_.of(root_, call);
    if (leaf == nullptr) return;
    if (!outcasts_.contains(leaf)) outcasts_[leaf] = outcast_uses(*leaf);
    const std::vector<OutcastUse>& outcasts = outcasts_[leaf];

    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (Allocation* known = allocation_of(call.inputs[i])) known->uses.push_back(use_of(call, i));
    }
    for (size_t i = 0; i < std::min(call.outputs.size(), outcasts.size()); ++i) {
      const std::optional<Magic> owner = owner_of(root_, call.outputs[i]);
      if (!outcasts[i].is_written || !owner || outside_.contains(owner)) continue;
      const Allocation::Use write = use_of(call, call.inputs.size() + i);
      if (!positions_.contains(*owner)) {
        result_.allocations.push_back(new_allocation(call, *write.tensor, outcasts[i]));
        positions_[*owner] = result_.allocations.size() - 1;
      }
      allocation_of(call.outputs[i])->uses.push_back(write);
    }
  }

  Allocation* allocation_of(Magic tensor) {
    const std::optional<Magic> owner = owner_of(root_, tensor);
    const auto found = owner ? positions_.find(*owner) : positions_.end();
    return found == positions_.end() ? nullptr : &result_.allocations[found->second];
  }

  Allocation::Use use_of(const Operation& call, size_t operand) const {
    const bool writes = operand >= call.inputs.size();
    const LogicalTensor* tensor =
        root_.tensor(writes ? call.outputs[operand - call.inputs.size()] : call.inputs[operand]);
    const RawTensor& raw = root_.raws[tensor->raw];
    const ByteRange whole{0, bytes_of(raw).value_or(0)};
    return {result_.calls.size() - 1, operand, tensor, writes,
            part_named(root_, call, operand, raw).value_or(whole)};
  }

  // No dump has the offset, so it is worked out as GlobalMemoryReuse does. That pass adds the input's own
  // offset, which is in bytes, to the number of elements before the part that is read, and scales the sum to
  // bytes.
  Allocation new_allocation(const Operation& call, const LogicalTensor& output, const OutcastUse& outcast) {
    for (const size_t source : outcast.sources) {
      const Allocation* input = source < call.inputs.size() ? allocation_of(call.inputs[source]) : nullptr;
      if (input == nullptr || input->tensor().residence.workspace != output.residence.workspace) continue;
      const Allocation::Use read = use_of(call, source);
      // The pass gives such an output a raw tensor as large as the input's. Any other has no offset.
      const RawTensor& raw = root_.raws[read.tensor->raw];
      if (bytes_of(raw) != bytes_of(root_.raws[output.raw])) continue;
      const std::optional<DType> type = element_type(raw.type);
      const int64_t inherited = std::min(input->offset, limits::kTensorBytes) * (type ? size_of(*type) : 1);
      return {.family = input->family, .offset = inherited + read.part.begin, .replaced_operand = source};
    }
    return {.family = result_.allocations.size()};
  }

  const Function& root_;
  const Callees& callees_;
  std::set<std::optional<Magic>> outside_;  // the raw tensors of its incasts and outcasts
  std::map<const Function*, std::vector<OutcastUse>> outcasts_;  // by leaf
  std::map<Magic, size_t> positions_;                            // in the allocations, by raw tensor
  Workspace result_;
};

}  // namespace

Workspace workspace_of(const Function& root, const Callees& callees) {
  return WorkspaceReader(root, callees).read();
}

}  // namespace flowverify::pypto::chip
