#include "frontend/pypto/names/leaf_lines.h"

#include <map>
#include <memory>

namespace flowverify::pypto {
namespace {

// Subgraphs that share a leaf were made by the same steps, so their operations pair up in the order of their
// magics.
using ByOpcode = std::map<std::string_view, std::map<Magic, const Operation*>>;

ir::Origin::Tensor first_result(const Function& function, const Operation& operation) {
  const LogicalTensor* result = operation.outputs.empty() ? nullptr : function.tensor(operation.outputs[0]);
  if (result == nullptr) return {};
  return {result->magic, function.raws[result->raw].magic};
}

std::shared_ptr<const LeafLines> pair_operations(const ByOpcode& leaf, const ByOpcode& subgraph,
                                                 const Function& whole) {
  auto lines = std::make_shared<LeafLines>(LeafLines{.files = whole.files});
  for (const auto& [opcode, own] : subgraph) {
    const auto shared = leaf.find(opcode);
    if (shared == leaf.end() || shared->second.size() != own.size()) continue;
    auto counterpart = shared->second.begin();
    for (const auto& [magic, operation] : own)
      lines->by_operation[(counterpart++)->first] = {operation->source, magic,
                                                     first_result(whole, *operation)};
  }
  return lines;
}

}  // namespace

void find_leaf_lines(const Function& whole, Function& root, const Callees& callees) {
  std::map<int64_t, ByOpcode> subgraphs;
  for (const Operation& operation : whole.operations) {
    if (operation.subgraph >= 0)
      subgraphs[operation.subgraph][operation.opcode][operation.magic] = &operation;
  }

  std::map<const Function*, ByOpcode> sorted_leaves;
  for (Operation& call : root.operations) {
    const Function* leaf = call.opcode == "CALL" ? callees.of(root, call) : nullptr;
    if (leaf == nullptr) continue;
    const auto subgraph = subgraphs.extract(call.subgraph);
    if (subgraph.empty()) continue;
    const auto [sorted, is_new] = sorted_leaves.try_emplace(leaf);
    if (is_new) {
      for (const Operation& operation : leaf->operations)
        sorted->second[operation.opcode][operation.magic] = &operation;
    }
    call.leaf_lines = pair_operations(sorted->second, subgraph.mapped(), whole);
  }
}

void keep_leaf_lines(const Function& earlier, Function& root) {
  std::unordered_map<Magic, const Operation*> calls;
  for (const Operation& call : earlier.operations) {
    if (call.leaf_lines) calls.emplace(call.magic, &call);
  }
  for (Operation& call : root.operations) {
    const auto before = calls.find(call.magic);
    if (before != calls.end() && before->second->callee == call.callee)
      call.leaf_lines = before->second->leaf_lines;
  }
}

}  // namespace flowverify::pypto
