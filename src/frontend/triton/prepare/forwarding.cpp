#include <numeric>
#include <optional>
#include <unordered_set>

#include "frontend/triton/prepare/steps.h"

namespace flowverify::triton::preparing {
namespace {

// Finds the values that are always the same as an earlier one. It looks at inner operations first, so a value
// may pass unchanged through any nest of loops and branches.
class ValueForwarding {
 public:
  explicit ValueForwarding(Kernel& kernel)
      : kernel_(kernel), originals_(kernel.types.size()), constants_(kernel.types.size()) {
    std::iota(originals_.begin(), originals_.end(), 0);
  }

  bool run() {
    visit(kernel_.body);
    if (!has_found_) return false;
    for_each_operation(kernel_.body, [&](Operation& operation) {
      for (ValueId& operand : operation.operands) operand = original_of(operand);
    });
    return true;
  }

 private:
  ValueId original_of(ValueId value) {
    while (originals_[value] != value) value = originals_[value] = originals_[originals_[value]];
    return value;
  }

  void replace(ValueId value, ValueId original) {
    originals_[value] = original_of(original);
    has_found_ = has_found_ || kernel_.is_used[value];
  }

  // The two have one type.
  bool are_equal(ValueId a, ValueId b) {
    a = original_of(a);
    b = original_of(b);
    return a == b || (constants_[a] && constants_[a] == constants_[b]);
  }

  bool is_no_op(const Operation& operation) const {
    const bool converts_layout = operation.name == "ttg.convert_layout";
    if (!converts_layout && operation.name != "arith.bitcast" && operation.name != "tt.bitcast") return false;
    if (operation.operands.size() != 1 || operation.results.size() != 1) return false;
    const mlir::Type& from = kernel_.types[operation.operands[0]];
    const mlir::Type& to = kernel_.types[operation.results[0]];
    // The text of a kOther still has its layout.
    return from == to || (converts_layout && from.kind == mlir::Type::Kind::kOther && to.kind == from.kind);
  }

  void visit(Region& region) {
    for (Block& block : region) {
      for (Operation& operation : block.operations) {
        for (Region& inner : operation.regions) visit(inner);
        if (operation.name == "arith.constant" && operation.results.size() == 1) {
          constants_[operation.results[0]] = operation.number("value");
        } else if (is_no_op(operation)) {
          replace(operation.results[0], operation.operands[0]);
        } else if (operation.name == "scf.for") {
          visit_for(operation);
        } else if (operation.name == "scf.while") {
          visit_while(operation);
        } else if (operation.name == "scf.if") {
          visit_if(operation);
        }
      }
    }
  }

  void visit_if(const Operation& branch) {
    for (size_t i = 0; i < branch.results.size(); ++i) {
      const ValueId first = original_of(block_of(branch, 0).operations.back().operands[i]);
      if (first == original_of(block_of(branch, 1).operations.back().operands[i]))
        replace(branch.results[i], first);
    }
  }

  void visit_for(const Operation& loop) {
    const Block& body = block_of(loop, 0);
    for (size_t i = 0; i < loop.results.size(); ++i) {
      const ValueId first = loop.operands[3 + i];
      const ValueId next = body.operations.back().operands[i];
      if (!are_equal(next, body.arguments[1 + i]) && !are_equal(next, first)) continue;
      replace(body.arguments[1 + i], first);
      replace(loop.results[i], first);
    }
  }

  void visit_while(Operation& loop) {
    const Block& before = block_of(loop, 0);
    Block& after = block_of(loop, 1);
    const std::vector<ValueId>& tested = before.operations.back().operands;  // the condition comes first
    Renaming passed;
    for (size_t i = 0; i < after.arguments.size(); ++i) passed[after.arguments[i]] = tested[1 + i];
    for (size_t i = 0; i < loop.operands.size(); ++i) {
      ValueId next = original_of(after.operations.back().operands[i]);
      if (const auto found = passed.find(next); found != passed.end()) next = found->second;
      if (are_equal(next, before.arguments[i]) || are_equal(next, loop.operands[i]))
        replace(before.arguments[i], loop.operands[i]);
    }

    std::unordered_set<ValueId> inner(before.arguments.begin(), before.arguments.end());
    for (const Operation& operation : before.operations)
      inner.insert(operation.results.begin(), operation.results.end());
    for (size_t i = 0; i < after.arguments.size(); ++i) {
      const ValueId value = original_of(tested[1 + i]);
      if (!inner.contains(value)) {
        replace(after.arguments[i], value);
        replace(loop.results[i], value);
      } else if (value == original_of(tested[0]) && kernel_.is_used[after.arguments[i]]) {
        // The flag of `while flag:` is true in the body, so the loop need not carry it there.
        const ValueId truth = add_value(kernel_, kernel_.types[value]);
        originals_.push_back(truth);
        constants_.emplace_back(1);
        after.operations.insert(after.operations.begin(), constant_operation(truth, 1, loop.place));
        replace(after.arguments[i], truth);
      }
    }
  }

  Kernel& kernel_;
  std::vector<ValueId> originals_;                 // by value: an earlier one that is the same, or itself
  std::vector<std::optional<int64_t>> constants_;  // by value
  bool has_found_ = false;
};

}  // namespace

bool forward_values(Kernel& kernel) { return ValueForwarding(kernel).run(); }

}  // namespace flowverify::triton::preparing
