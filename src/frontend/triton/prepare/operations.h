#pragma once

// What the steps of `prepare` need to know about operations, and small edits that they share.

#include <span>
#include <unordered_map>
#include <vector>

#include "frontend/triton/prepare/prepare.h"

namespace flowverify::triton::preparing {

using mlir::Block;
using mlir::Operation;
using mlir::Region;
using mlir::ValueId;

enum class Effect : uint8_t {
  kNone,
  kRead,    // it may read memory, and is dead if its results are unused
  kOrder,   // a barrier, a fence or a pause, with no operands and no result that is used
  kAtomic,  // something that a loop can wait with: an atomic, a volatile load, or assembly with an effect
  kOther,
};

// Whether it must run even if nothing uses its results, whatever its regions hold. An `scf.while` must,
// since it may never end.
bool has_own_effect(const Operation& operation);
// The effect of the operation with its regions. Kernel::is_used must be up to date for its results.
Effect effect_of(const Operation& operation, const Kernel& kernel);

// Visits each operation before those in its regions. `AnyRegion` is Region, with or without const.
template <class AnyRegion, class Visit>
void for_each_operation(AnyRegion& region, const Visit& visit) {
  for (auto& block : region) {
    for (auto& operation : block.operations) {
      visit(operation);
      for (auto& inner : operation.regions) for_each_operation(inner, visit);
    }
  }
}

// Visits the operands of the operation and of all in its regions.
template <class Visit>
void for_each_use(const Operation& operation, const Visit& visit) {
  const auto visit_operands = [&](const Operation& user) {
    for (const ValueId operand : user.operands) visit(operand);
  };
  visit_operands(operation);
  for (const Region& region : operation.regions) for_each_operation(region, visit_operands);
}

// The only block of a region of an `scf` operation.
inline Block& block_of(Operation& operation, size_t region) { return operation.regions[region].front(); }
inline const Block& block_of(const Operation& operation, size_t region) {
  return operation.regions[region].front();
}
// All but the terminator.
inline std::span<Operation> body_of(Block& block) {
  return {block.operations.data(), block.operations.size() - 1};
}

ValueId add_value(Kernel& kernel, mlir::Type type);
std::vector<ValueId> add_values_like(Kernel& kernel, std::span<const ValueId> values);
Operation constant_operation(ValueId result, int64_t number, mlir::PlaceId place);
// Defines each of `to` as the same as its like in `from`, by a no-op that `simplify` removes.
void append_copies(std::vector<Operation>& operations, std::span<const ValueId> from,
                   std::span<const ValueId> to);

using Renaming = std::unordered_map<ValueId, ValueId>;
// A copy that defines fresh values, which are added to `renaming`. Its operands are renamed by that.
Operation clone(const Operation& operation, Kernel& kernel, Renaming& renaming);

}  // namespace flowverify::triton::preparing
