#include "frontend/pypto/inspect/connections.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "frontend/pypto/inspect/field_faults.h"
#include "frontend/pypto/inspect/memories.h"

namespace flowverify::pypto {
namespace {

bool is_placed(const Operation& operation, bool in_output) {
  return is_view_or_assemble(operation) && operation.placement &&
         operation.placement->in_output == in_output && !operation.inputs.empty();
}

class ConnectionCheck {
 public:
  explicit ConnectionCheck(const Function& function) : function_(function) {
    for (const Operation& operation : function.operations) {
      for (const Magic output : operation.outputs) writers_[output].push_back(&operation);
      used_.insert(operation.inputs.begin(), operation.inputs.end());
    }
    for (const Port& outcast : function.outcasts) {
      used_.insert(outcast.tensor);
      if (const LogicalTensor* tensor = function.tensor(outcast.tensor))
        outcasts_.emplace(tensor->raw, tensor->magic);
    }
  }

  std::vector<Finding> run() && {
    for (const Operation& operation : function_.operations) {
      check_result_is_kept(operation);
      if (!operation.opcode.starts_with("SHMEM_")) continue;
      const size_t window = operation.opcode == "SHMEM_PUT" ? 2 : 1;
      if (window < operation.inputs.size()) follow_window(operation.inputs[window]);
    }
    return std::move(faults_).take();
  }

 private:
  // A leaf writes only the tensors that lead to an outcast. It keeps any other to itself.
  void check_result_is_kept(const Operation& operation) {
    if (is_view_or_assemble(operation) || operation.opcode == "RESHAPE" || operation.outputs.empty()) return;
    const LogicalTensor* result = function_.tensor(operation.outputs[0]);
    if (result == nullptr || result->memory != MemoryKind::kGlobal || used_.contains(result->magic)) return;
    const auto outcast = outcasts_.find(result->raw);
    if (outcast == outcasts_.end()) return;
    faults_.add(FindingKind::kUninitializedRead, function_, operation,
                "its result, tensor {}, lies in the outcast {}, but nothing assembles it into that",
                result->magic, outcast->second);
  }

  // False only if it is certain that the view starts outside the tile that the assemble places.
  bool may_hold(const Operation& assemble, const Operation& view) const {
    const LogicalTensor* tile = function_.tensor(assemble.inputs[0]);
    const std::vector<TermId>& placed = assemble.placement->offset;
    const std::vector<TermId>& wanted = view.placement->offset;
    if (tile == nullptr || placed.size() != wanted.size() || std::ssize(placed) != tile->shape.size())
      return true;
    for (int axis = 0; axis < tile->shape.size(); ++axis) {
      const Term& start = function_.terms[placed[axis]];
      const Term& at = function_.terms[wanted[axis]];
      if (start.kind != Term::Kind::kConstant || at.kind != Term::Kind::kConstant) continue;
      if (tile->shape[axis] < 0 || start.value < 0) continue;
      if (at.value < start.value || at.value - start.value >= tile->shape[axis]) return false;
    }
    return true;
  }

  // Goes back from a window operand through views, and the assembles of the tiles that they start in.
  void follow_window(Magic tensor) {
    while (followed_.insert(tensor).second) {
      const std::vector<const Operation*>& makers = writers_[tensor];
      if (makers.size() != 1 || !is_placed(*makers[0], false)) return;
      const Operation& view = *makers[0];
      tensor = view.inputs[0];
      const std::vector<const Operation*>& parts = writers_[tensor];
      const auto is_assemble = [](const Operation* part) { return is_placed(*part, true); };
      if (parts.empty() || !std::ranges::all_of(parts, is_assemble)) continue;
      const auto holder =
          std::ranges::find_if(parts, [&](const Operation* part) { return may_hold(*part, view); });
      if (holder == parts.end()) {
        return faults_.add(FindingKind::kUninitializedRead, function_, view,
                           "it takes a part of a window from tensor {}, but nothing assembles that part",
                           tensor);
      }
      tensor = (*holder)->inputs[0];
    }
  }

  const Function& function_;
  std::unordered_map<Magic, std::vector<const Operation*>> writers_;
  std::unordered_set<Magic> used_;
  std::unordered_map<int32_t, Magic> outcasts_;  // by raw tensor
  std::unordered_set<Magic> followed_;
  FieldFaults faults_;
};

}  // namespace

std::vector<Finding> check_connections(const Function& function) {
  if (function.graph_type != GraphType::kTile) return {};
  return ConnectionCheck(function).run();
}

}  // namespace flowverify::pypto
