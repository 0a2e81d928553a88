#include "frontend/pypto/inspect/symbols.h"

#include <algorithm>

#include "frontend/pypto/inspect/field_faults.h"
#include "frontend/pypto/lower/scalars.h"

namespace flowverify::pypto {
namespace {

// A tensor defines `sym_<tensor>_dim_<k>` by stating that name as its own valid extent.
bool is_defined_extent(const Function& function, std::string_view name) {
  const auto extent = extent_symbol(name);
  const LogicalTensor* owner = extent ? function.tensor(extent->tensor) : nullptr;
  return owner != nullptr && extent->axis >= 0 && extent->axis < std::ssize(owner->valid) &&
         function.terms.symbol(owner->valid[extent->axis]) == name;
}

// The scheduler may put a renumbered copy in the place of a tensor that it reloads. The copy states the old
// tensor's symbols, which the leaf's table of parameters still defines.
bool is_extent_of_replaced_tensor(const Function& function, std::string_view name) {
  const auto extent = extent_symbol(name);
  if (!extent || extent->axis < 0 || function.tensor(extent->tensor) != nullptr) return false;
  return std::ranges::any_of(function.tensors, [&](const LogicalTensor& copy) {
    return copy.magic > extent->tensor && extent->axis < std::ssize(copy.valid) &&
           function.terms.symbol(copy.valid[extent->axis]) == name;
  });
}

// The runtime's functions, and the arguments and C types that they take.
bool is_of_runtime(std::string_view name) { return name.starts_with("RUNTIME_") || name.starts_with("ARG_"); }

}  // namespace

std::vector<Finding> check_symbols(const Function& function, const SymbolNames& given,
                                   const Progress& progress) {
  std::set<std::string_view> undefined;
  for (const std::string& name : function.terms.symbols()) {
    if (is_of_runtime(name) || given.contains(name) || is_defined_extent(function, name)) continue;
    if (!progress.has_run("OoOSchedule") || !is_extent_of_replaced_tensor(function, name))
      undefined.insert(name);
  }
  if (undefined.empty()) return {};

  FieldFaults faults;
  const Terms& terms = function.terms;
  for (const Operation& operation : function.operations) {
    if (operation.opcode.ends_with("_ALLOC")) continue;
    for (TermId term = operation.first_term; term < operation.end_term; ++term) {
      if (terms[term].kind != Term::Kind::kSymbol || !undefined.contains(terms.symbol(term))) continue;
      faults.add(FindingKind::kBadScalar, function, operation, "it names {}, which nothing defines",
                 terms.symbol(term));
    }
    for (const LogicalTensor* tensor : operands_of(function, operation)) {
      for (const TermId extent : tensor->valid) {
        for (TermId term = extent; term < terms[extent].end; ++term) {
          if (terms[term].kind != Term::Kind::kSymbol || !undefined.contains(terms.symbol(term))) continue;
          faults.add(FindingKind::kBadScalar, function, operation,
                     "the dynvalidshape of tensor {} names {}, which nothing defines", tensor->magic,
                     terms.symbol(term));
        }
      }
    }
  }
  return std::move(faults).take();
}

}  // namespace flowverify::pypto
