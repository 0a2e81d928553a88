#include "frontend/pypto/inspect/field_faults.h"

namespace flowverify::pypto {

std::vector<const LogicalTensor*> tensors_of(const Function& function, const std::vector<Magic>& magics) {
  std::vector<const LogicalTensor*> tensors;
  tensors.reserve(magics.size());
  for (const Magic magic : magics) {
    if (const LogicalTensor* tensor = function.tensor(magic)) tensors.push_back(tensor);
  }
  return tensors;
}

std::vector<const LogicalTensor*> operands_of(const Function& function, const Operation& operation) {
  std::vector<const LogicalTensor*> tensors = tensors_of(function, operation.inputs);
  for (const Magic magic : operation.outputs) {
    if (const LogicalTensor* tensor = function.tensor(magic)) tensors.push_back(tensor);
  }
  return tensors;
}

}  // namespace flowverify::pypto
