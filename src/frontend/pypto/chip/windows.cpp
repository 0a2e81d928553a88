// The address of a window is no real address. It encodes a group and an offset, from which the device works
// out where that window is on any rank. So a SHMEM operation that is given a copy of a window acts on some
// other memory altogether.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "frontend/pypto/chip/opcode_facts.h"
#include "frontend/pypto/chip/origins.h"
#include "frontend/pypto/chip/rules.h"
#include "frontend/pypto/read/callees.h"

namespace flowverify::pypto::chip {
namespace {

// Follows the windows that operations name back through calls and slots, to where they were bound.
class WindowTracer {
 public:
  WindowTracer(const Bodies& bodies, Faults& faults) : callees_(bodies), faults_(faults) {
    for (const auto& [name, functions] : bodies) {
      for (const Port& outcast : functions.back().outcasts) {
        for (const int64_t slot : outcast.slots)
          slots_[slot].push_back({&functions.back(), nullptr, outcast.tensor});
      }
    }
  }

  void check(const Function& root) {
    trace_operations(root, nullptr);
    for (const Operation& call : root.operations) {
      if (call.opcode == "CALL") trace_operations(root, &call);
    }
  }

 private:
  // A tensor of a body's root, or of the leaf that one of its calls runs.
  struct Name {
    const Function* root = nullptr;
    const Operation* call = nullptr;
    Magic tensor = 0;
    auto operator<=>(const Name&) const = default;
  };

  const Function* function_of(const Function& root, const Operation* call) const {
    return call == nullptr ? &root : callees_.of(root, *call);
  }

  void trace_operations(const Function& root, const Operation* call) {
    const Function* function = function_of(root, call);
    if (function == nullptr) return;
    for (const Operation& operation : function->operations) {
      const std::optional<size_t> position = window_input_of(operation);
      if (!position || *position >= operation.inputs.size()) continue;
      pending_ = {{&root, call, operation.inputs[*position]}};
      while (!pending_.empty()) {
        const Name name = pending_.back();
        pending_.pop_back();
        if (seen_.insert(name).second) step_back(name, {function, &operation});
      }
    }
  }

  void step_back(const Name& name, const Party& user) {
    const Function* function = function_of(*name.root, name.call);
    if (function == nullptr) return;
    const Origins& origins = origins_.try_emplace(function, std::span(&function, 1)).first->second;
    for (const auto& [tensor, maker] : origins.of(name.tensor)) {
      if (maker == nullptr) {
        leave_through_incast(name, *function, tensor);
      } else if (maker->opcode == "CALL") {
        enter_through_outcast(*name.root, *maker, tensor);
      } else if (maker->opcode != "BIND_TENSOR") {
        faults_.add({.rule = "window in a copy",
                     .message = fmt::format(
                         "{} is given the copy of a window that {} made, and not the window itself",
                         name_of(*user.operation), name_of(*maker)),
                     .parties = {user, {function, maker}},
                     .notes = {"the device decodes a group and an offset from a window's address, so this "
                               "acts on some other memory"}});
      }
    }
  }

  void leave_through_incast(const Name& name, const Function& function, Magic tensor) {
    const auto port = std::ranges::find(function.incasts, tensor, &Port::tensor);
    if (port == function.incasts.end()) return;
    if (name.call == nullptr) {
      for (const int64_t slot : port->slots)
        pending_.insert(pending_.end(), slots_[slot].begin(), slots_[slot].end());
    } else if (const size_t position = port - function.incasts.begin(); position < name.call->inputs.size()) {
      pending_.push_back({name.root, nullptr, name.call->inputs[position]});
    }
  }

  void enter_through_outcast(const Function& root, const Operation& call, Magic tensor) {
    const Function* callee = callees_.of(root, call);
    for (size_t i = 0; callee != nullptr && i < std::min(call.outputs.size(), callee->outcasts.size()); ++i) {
      if (call.outputs[i] == tensor) pending_.push_back({&root, &call, callee->outcasts[i].tensor});
    }
  }

  const Callees callees_;
  Faults& faults_;
  std::map<int64_t, std::vector<Name>> slots_;  // the outcasts that go to each
  std::map<const Function*, Origins> origins_;
  std::set<Name> seen_;
  std::vector<Name> pending_;
};

}  // namespace

void check_windows(const Bodies& bodies, Faults& faults) {
  WindowTracer tracer(bodies, faults);
  for (const auto& [name, functions] : bodies) tracer.check(functions.back());
}

}  // namespace flowverify::pypto::chip
