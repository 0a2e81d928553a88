#pragma once

// What can be told of a scalar expression without running anything.

#include <map>
#include <optional>
#include <string>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// The shapes of the kernel's arguments, by name. A size is negative where the ranks differ.
using ArgumentShapes = std::map<std::string, Dims, std::less<>>;

// In a call's arguments, an operand has an address and then these, each with an entry for each dimension.
enum class OperandList : int64_t { kOffset, kShape, kRawShape, kValidShape };

// A leaf's reference to an entry of one of those lists.
struct OperandEntry {
  int64_t start = 0;  // where the operand's address is among the arguments
  int64_t dimensions = 0;
  OperandList list = OperandList::kOffset;
  int64_t axis = 0;

  int64_t position() const { return start + 1 + static_cast<int64_t>(list) * dimensions + axis; }
};

std::optional<OperandEntry> operand_entry(const Terms& terms, TermId term);

// Gives the values of the expressions of a function, or of a leaf in one of its calls.
class KnownValues {
 public:
  KnownValues(const Function& function, const ArgumentShapes& shapes)
      : terms_(function.terms), shapes_(shapes) {}
  KnownValues(const Function& leaf, const KnownValues& caller, const Operation& call)
      : terms_(leaf.terms), shapes_(caller.shapes_), caller_(&caller), call_(&call) {}

  std::optional<int64_t> of(TermId term) const;  // nothing if it depends on data, a rank or a loop
  std::optional<int64_t> argument(int64_t position) const;

 private:
  std::optional<int64_t> of_call(TermId term) const;

  const Terms& terms_;
  const ArgumentShapes& shapes_;
  const KnownValues* caller_ = nullptr;
  const Operation* call_ = nullptr;
};

}  // namespace flowverify::pypto
