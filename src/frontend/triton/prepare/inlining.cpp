#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "frontend/triton/prepare/steps.h"
#include "frontend/triton/read/mlir_budget.h"
#include "frontend/triton/read/mlir_cursor.h"

namespace flowverify::triton::preparing {
namespace {

class CallInliner {
 public:
  CallInliner(const mlir::Module& module, const std::string& file)
      : module_(module),
        file_(file),
        kernel_{.places = module.places},
        chains_(kernel_.places, budget_),
        copies_(module.types.size()) {}

  Kernel run() {
    const Operation& entry = index_functions();
    active_.push_back(&entry);
    kernel_.body = copy_region(entry.regions[0], mlir::kNoPlace);
    return std::move(kernel_);
  }

 private:
  // Returns the public one.
  const Operation& index_functions() {
    std::vector<const Operation*> entries;
    for (const Operation& function : module_.functions) {
      const mlir::Attribute* name = function.attribute("sym_name");
      if (name == nullptr) refuse_operation(file_, module_, function, "has no name");
      if (function.regions[0].empty()) continue;
      if (!functions_.emplace(name->text, &function).second)
        refuse("{}: two functions are named {}", file_, mlir::excerpt(name->text));
      const mlir::Attribute* visibility = function.attribute("sym_visibility");
      if (visibility == nullptr || visibility->text == "public") entries.push_back(&function);
    }
    if (entries.size() != 1)
      refuse("{}: a kernel needs one public function, but this has {}", file_, entries.size());
    return *entries[0];
  }

  std::vector<ValueId> define(const std::vector<ValueId>& values) {
    std::vector<ValueId> fresh;
    fresh.reserve(values.size());
    for (const ValueId value : values) {
      budget_.spend(module_.types[value]);
      fresh.push_back(copies_[value] = add_value(kernel_, module_.types[value]));
    }
    return fresh;
  }

  std::vector<ValueId> copies_of(std::vector<ValueId> values) {
    budget_.spend_bytes(values.size() * sizeof(ValueId));
    for (ValueId& value : values) value = copies_[value];
    return values;
  }

  void descend() {
    if (++depth_ > limits::kNesting)
      throw mlir::LimitError(fmt::format("calls and regions are nested more than {} deep", limits::kNesting));
  }

  // The arguments of a callee's first block stand for the call's operands, so they are not `own_arguments`.
  Region copy_region(const Region& region, mlir::PlaceId caller, bool own_arguments = true) {
    descend();
    budget_.spend_bytes(sizeof(Region) + region.size() * sizeof(Block));
    Region copy(region.size());
    for (size_t position = 0; position < region.size(); ++position) {
      if (position > 0 || own_arguments) copy[position].arguments = define(region[position].arguments);
      copy[position].operations.reserve(region[position].operations.size());
      for (const Operation& operation : region[position].operations)
        copy_operation(operation, caller, copy[position].operations);
    }
    --depth_;
    return copy;
  }

  void copy_operation(const Operation& operation, mlir::PlaceId caller, std::vector<Operation>& into) {
    budget_.spend_bytes(sizeof(Operation) + operation.name.size() +
                        operation.successors.size() * sizeof(int32_t));
    const mlir::PlaceId place = chains_.called_from(operation.place, caller);
    if (operation.name == "tt.call") {
      inline_call(operation, place, into);
      return;
    }
    for (const auto& [key, attribute] : operation.attributes) {
      budget_.spend_bytes(sizeof(std::string) + key.size());
      budget_.spend(attribute);
    }
    Operation copy{.name = operation.name,
                   .operands = copies_of(operation.operands),
                   .attributes = operation.attributes,
                   .successors = operation.successors,
                   .place = place};
    for (const Region& region : operation.regions) copy.regions.push_back(copy_region(region, caller));
    copy.results = define(operation.results);
    into.push_back(std::move(copy));
  }

  const Operation& callee_of(const Operation& call) {
    const mlir::Attribute* name = call.attribute("callee");
    if (name == nullptr) refuse_operation(file_, module_, call, "names no function");
    budget_.spend(*name);
    const auto fail = [&](std::string_view cause) {
      refuse_operation(file_, module_, call, fmt::format("calls {}, {}", mlir::excerpt(name->text), cause));
    };
    const auto found = functions_.find(name->text);
    if (found == functions_.end()) fail("which is not defined");
    const Operation& callee = *found->second;
    if (std::ranges::find(active_, &callee) != active_.end()) fail("which is recursive");

    const auto fits = [&](ValueId a, ValueId b) { return module_.types[a] == module_.types[b]; };
    if (!std::ranges::equal(call.operands, block_of(callee, 0).arguments, fits))
      fail("which takes other arguments");
    for (const Block& block : callee.regions[0]) {
      const Operation& last = block.operations.back();
      if (last.name == "tt.return" && !std::ranges::equal(call.results, last.operands, fits))
        fail("which gives other results");
    }
    return callee;
  }

  void inline_call(const Operation& call, mlir::PlaceId place, std::vector<Operation>& into) {
    const Operation& callee = callee_of(call);
    const Block& entry = block_of(callee, 0);
    const std::vector<ValueId> arguments = copies_of(call.operands);
    for (size_t i = 0; i < arguments.size(); ++i) copies_[entry.arguments[i]] = arguments[i];
    active_.push_back(&callee);
    if (callee.regions[0].size() == 1) {
      descend();
      for (size_t i = 0; i + 1 < entry.operations.size(); ++i)
        copy_operation(entry.operations[i], place, into);
      --depth_;
      const std::vector<ValueId> returned = copies_of(entry.operations.back().operands);
      for (size_t i = 0; i < returned.size(); ++i) copies_[call.results[i]] = returned[i];
    } else {
      Operation body{.name = std::string(kInlinedBody), .place = place};
      body.regions.push_back(copy_region(callee.regions[0], place, false));
      body.results = define(call.results);
      into.push_back(std::move(body));
    }
    active_.pop_back();
  }

  const mlir::Module& module_;
  const std::string& file_;
  Kernel kernel_;
  mlir::Budget budget_;
  mlir::CallChains chains_;
  std::map<std::string_view, const Operation*> functions_;
  std::vector<const Operation*> active_;  // the functions that are being copied
  // For each value of the module, its latest copy. With no recursion, that is the one that a use means.
  std::vector<ValueId> copies_;
  int depth_ = 0;
};

}  // namespace

Kernel inline_calls(const mlir::Module& module, const std::string& file) {
  try {
    return CallInliner(module, file).run();
  } catch (const mlir::LimitError& error) {
    refuse("{}: {}", file, error.what());
  }
}

}  // namespace flowverify::triton::preparing
