#include "frontend/pypto/read/passed_offsets.h"

#include <algorithm>
#include <limits>

namespace flowverify::pypto {
namespace {

// A tensor's arguments are its address and then its offset, and a valid extent names the position of the
// first.
std::optional<int64_t> first_offset_by_valid(const Terms& terms, const LogicalTensor& view) {
  if (view.valid.empty() || terms.callee(view.valid[0]) != "RUNTIME_COA_GET_PARAM_VALID_SHAPE")
    return std::nullopt;
  const std::vector<TermId> operands = terms.operands(view.valid[0]);
  if (operands.size() < 3) return std::nullopt;
  const Term& base = terms[operands[2]];
  const bool is_position = base.kind == Term::Kind::kConstant && base.value >= 0 &&
                           base.value < std::numeric_limits<int32_t>::max();
  return is_position ? std::optional(base.value + 1) : std::nullopt;
}

std::optional<int64_t> first_offset_as_before(const std::vector<Function>& earlier, const Function& leaf,
                                              Magic view) {
  const auto same = std::ranges::find(earlier, leaf.name, &Function::name);
  const LogicalTensor* tensor = same == earlier.end() ? nullptr : same->tensor(view);
  if (tensor == nullptr || tensor->offset.empty()) return std::nullopt;
  const Term& first = same->terms[tensor->offset[0]];
  return first.kind == Term::Kind::kParameter ? std::optional(first.value) : std::nullopt;
}

// The view of global memory that the operation makes, if its offset is a constant.
const LogicalTensor* constant_global_view(const Function& leaf, const Operation& operation) {
  if (operation.opcode != "VIEW" || operation.outputs.size() != 1) return nullptr;
  const LogicalTensor* view = leaf.tensor(operation.outputs[0]);
  const auto is_constant = [&](TermId term) { return leaf.terms[term].kind == Term::Kind::kConstant; };
  return view != nullptr && view->memory == MemoryKind::kGlobal &&
                 std::ranges::all_of(view->offset, is_constant)
             ? view
             : nullptr;
}

}  // namespace

bool point_views_at_arguments(const std::vector<Function>& earlier, std::vector<Function>& body) {
  bool needed_earlier = false;
  for (Function& leaf : body) {
    if (leaf.graph_type != GraphType::kLeaf) continue;
    for (const Operation& operation : leaf.operations) {
      const LogicalTensor* view = constant_global_view(leaf, operation);
      if (view == nullptr) continue;

      std::optional<int64_t> position = first_offset_by_valid(leaf.terms, *view);
      if (!position) {
        position = first_offset_as_before(earlier, leaf, view->magic);
        if (!position) continue;
        needed_earlier = true;
      }
      for (TermId& offset : leaf.tensors[view - leaf.tensors.data()].offset) {
        offset = leaf.terms.leaf(Term::Kind::kParameter, (*position)++);
      }
    }
  }
  return needed_earlier;
}

const Function* shared_leaf_with_constant_view(const Bodies& bodies) {
  std::map<std::string_view, int> calls;  // by hash
  for (const auto& [name, functions] : bodies) {
    for (const Operation& operation : functions.back().operations) {
      if (operation.opcode == "CALL") ++calls[operation.callee];
    }
  }
  for (const auto& [name, functions] : bodies) {
    for (const Function& leaf : functions) {
      if (leaf.graph_type != GraphType::kLeaf || calls[leaf.hash] < 2) continue;
      for (const Operation& operation : leaf.operations) {
        if (constant_global_view(leaf, operation) != nullptr) return &leaf;
      }
    }
  }
  return nullptr;
}

}  // namespace flowverify::pypto
