#include "frontend/pypto/inspect/element_types.h"

#include <unordered_set>

#include "frontend/pypto/inspect/field_faults.h"

namespace flowverify::pypto {
namespace {

// Whether its first output has the element type of its first input.
bool keeps_element_type(std::string_view opcode) {
  static const std::unordered_set<std::string_view> kOpcodes{
      "COPY_IN",       "COPY_OUT",      "L1_TO_L0A",    "L1_TO_L0At", "L1_TO_L0B", "L1_TO_L0Bt", "UB_COPY_L1",
      "UB_COPY_ND2NZ", "ADD",           "SUB",          "MUL",        "DIV",       "MAXIMUM",    "MINIMUM",
      "ADDS",          "SUBS",          "MULS",         "DIVS",       "MAXS",      "MINS",       "ABS",
      "EXP",           "SQRT",          "BRCB",         "EXPAND",     "PAIRSUM",   "PAIRMAX",    "PAIRMIN",
      "ROWSUM_SINGLE", "ROWMAX_SINGLE", "ROWMIN_SINGLE"};
  return kOpcodes.contains(opcode);
}

}  // namespace

std::vector<Finding> check_element_types(const Function& function) {
  FieldFaults faults;
  for (const Operation& operation : function.operations) {
    if (operation.inputs.empty() || operation.outputs.empty() || !keeps_element_type(operation.opcode))
      continue;
    const LogicalTensor* input = function.tensor(operation.inputs[0]);
    const LogicalTensor* output = function.tensor(operation.outputs[0]);
    // A product is narrowed on its way out of the accumulator.
    if (input == nullptr || output == nullptr || input->memory == MemoryKind::kAccumulator) continue;
    const std::optional<DType> from = element_type(function.raws[input->raw].type);
    const std::optional<DType> to = element_type(function.raws[output->raw].type);
    if (!from || !to || *from == *to) continue;
    faults.add(FindingKind::kOutOfBounds, function, operation,
               "it converts nothing, but tensor {} has the datatype {} and its result, tensor {}, has {}",
               input->magic, name_of(*from), output->magic, name_of(*to));
  }
  return std::move(faults).take();
}

}  // namespace flowverify::pypto
