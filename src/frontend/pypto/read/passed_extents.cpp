#include "frontend/pypto/read/passed_extents.h"

#include <algorithm>
#include <set>
#include <span>

namespace flowverify::pypto {
namespace {

using LeafCalls = std::span<const Operation* const>;

bool are_same_expression(const Terms& left, TermId a, const Terms& right, TermId b) {
  if (left[a].end - a != right[b].end - b) return false;
  for (const TermId end = left[a].end; a < end; ++a, ++b) {
    if (left[a].kind != right[b].kind || left[a].op != right[b].op) return false;
    const bool is_symbol = left[a].kind == Term::Kind::kSymbol;
    if (is_symbol ? left.symbol(a) != right.symbol(b) : left[a].value != right[b].value) return false;
  }
  return true;
}

// A tensor's arguments end with its shape, its raw shape and its valid extents. This gives the positions of
// the first extent.
std::set<int64_t> positions_of_extents(const Terms& root, LeafCalls calls, const Terms& leaf,
                                       const std::vector<TermId>& extents, const Dims& shape) {
  const int64_t axes = shape.size();
  std::set<int64_t> positions;
  for (const Operation* call : calls) {
    for (int64_t at = 2 * axes; at + axes <= std::ssize(call->arguments); ++at) {
      bool fits = true;
      for (int axis = 0; fits && axis < axes; ++axis) {
        const Term& size = root[call->arguments[at - 2 * axes + axis]];
        fits = size.kind == Term::Kind::kConstant && size.value == shape[axis] &&
               are_same_expression(root, call->arguments[at + axis], leaf, extents[axis]);
      }
      if (fits) positions.insert(at);
    }
  }
  return positions;
}

bool agree_in_every_call(const Terms& root, LeafCalls calls, const std::set<int64_t>& positions, int axes) {
  for (const Operation* call : calls) {
    if (*positions.rbegin() + axes > std::ssize(call->arguments)) return false;
    for (const int64_t position : positions) {
      for (int axis = 0; axis < axes; ++axis) {
        if (!are_same_expression(root, call->arguments[position + axis], root,
                                 call->arguments[*positions.begin() + axis]))
          return false;
      }
    }
  }
  return true;
}

// Null unless the output names its extents by symbols, and the attribute is no constant.
std::vector<TermId>* extents_of_one_call(const Function& leaf, Operation& operation,
                                         const LogicalTensor& output) {
  const auto attribute = std::ranges::find(operation.attributes, "op_attr_validShape", &Attribute::name);
  auto* given = attribute == operation.attributes.end()
                    ? nullptr
                    : std::get_if<Attribute::Expressions>(&attribute->value);
  if (given == nullptr || std::ssize(given->terms) != output.shape.size()) return nullptr;
  const auto is_constant = [&](TermId term) { return leaf.terms[term].kind == Term::Kind::kConstant; };
  const auto is_symbol = [&](TermId term) { return leaf.terms.symbol(term).starts_with("sym_"); };
  return std::ranges::any_of(output.valid, is_symbol) && !std::ranges::all_of(given->terms, is_constant)
             ? &given->terms
             : nullptr;
}

}  // namespace

void point_extents_at_arguments(std::vector<Function>& body) {
  for (Function& leaf : body) {
    if (leaf.graph_type != GraphType::kLeaf) continue;
    const Function& root = body.back();
    std::vector<const Operation*> calls;
    for (const Operation& operation : root.operations) {
      if (operation.opcode == "CALL" && operation.callee == leaf.hash) calls.push_back(&operation);
    }
    if (calls.size() < 2) continue;

    for (Operation& operation : leaf.operations) {
      const LogicalTensor* output = operation.outputs.empty() ? nullptr : leaf.tensor(operation.outputs[0]);
      std::vector<TermId>* extents =
          output == nullptr ? nullptr : extents_of_one_call(leaf, operation, *output);
      if (extents == nullptr) continue;
      const std::set<int64_t> positions =
          positions_of_extents(root.terms, calls, leaf.terms, *extents, output->shape);
      if (positions.empty()) continue;
      leaf.has_ambiguous_extents |= !agree_in_every_call(root.terms, calls, positions, output->shape.size());
      int64_t position = *positions.begin();
      for (TermId& extent : *extents) extent = leaf.terms.leaf(Term::Kind::kParameter, position++);
    }
  }
}

}  // namespace flowverify::pypto
