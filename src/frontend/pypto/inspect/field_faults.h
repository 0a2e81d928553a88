#pragma once

// What the checks of a function's fields share.

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "frontend/pypto/chip/faults.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// Collects faults that are each about one operation.
class FieldFaults {
 public:
  // The message starts with the operation, as in "ADD#10012: ". Its format stands for the rule.
  template <class... Arguments>
  void add(FindingKind kind, const Function& function, const Operation& operation,
           fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    const fmt::string_view rule = message;
    faults_.add({.kind = kind,
                 .rule = {rule.data(), rule.size()},
                 .message = chip::name_of(operation) + ": " +
                            fmt::format(message, std::forward<Arguments>(arguments)...),
                 .parties = {{&function, &operation}}});
  }
  void add(chip::Fault fault) { faults_.add(std::move(fault)); }

  std::vector<Finding> take() && { return std::move(faults_).take(); }

 private:
  chip::Faults faults_;
};

// The operands of an operation that the function has. Running the stage reports the others.
std::vector<const LogicalTensor*> tensors_of(const Function& function, const std::vector<Magic>& magics);
std::vector<const LogicalTensor*> operands_of(const Function& function, const Operation& operation);

}  // namespace flowverify::pypto
