#include "frontend/pypto/read/graph.h"

#include <algorithm>
#include <array>

namespace flowverify::pypto {
namespace {

constexpr int64_t kInsertingCopy = 2;

std::optional<Dims> target_offset_of(const Function& function, const Operation& operation) {
  if (!operation.placement || !operation.placement->in_output) return operation.target_offset;
  Dims offset;
  for (const TermId term : operation.placement->offset) {
    if (function.terms[term].kind != Term::Kind::kConstant) return std::nullopt;
    offset.push_back(function.terms[term].value);
  }
  return offset;
}

template <class T>
const T* find_magic(const std::vector<T>& sorted, Magic magic) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), magic,
                                      [](const T& item, Magic wanted) { return item.magic < wanted; });
  return found != sorted.end() && found->magic == magic ? &*found : nullptr;
}

}  // namespace

const Attribute* Operation::attribute(std::string_view name) const {
  const auto found = std::find_if(attributes.begin(), attributes.end(),
                                  [&](const Attribute& attribute) { return attribute.name == name; });
  return found == attributes.end() ? nullptr : &*found;
}

const LogicalTensor* Function::tensor(Magic wanted) const { return find_magic(tensors, wanted); }
const RawTensor* Function::raw(Magic wanted) const { return find_magic(raws, wanted); }

bool inherit_target_offsets(const std::vector<Function>& earlier, std::vector<Function>& body) {
  std::map<Magic, Operation*> copies;
  for (Function& function : body) {
    for (Operation& operation : function.operations) {
      const auto* mode = operation.value_of<int64_t>("op_attr_local_copy_local_mode");
      if (mode != nullptr && *mode == kInsertingCopy) copies[operation.magic] = &operation;
    }
  }
  if (copies.empty()) return false;
  for (const Function& function : earlier) {
    for (const Operation& operation : function.operations) {
      const auto copy = copies.find(operation.magic);
      if (copy == copies.end()) continue;
      if (const auto offset = target_offset_of(function, operation)) copy->second->target_offset = offset;
    }
  }
  return true;
}

std::optional<DType> element_type(int64_t number) {
  using enum DType;
  // PyPTO's plain "fp8" is E4M3. The 4-bit floats come twice, as pairs and alone, with shapes in elements.
  static constexpr std::array<std::optional<DType>, 24> kTypes = {
      kI4,  kI8,  kI16, kI32,  kI64, kE4M3, kF16,  kF32,  kBF16, std::nullopt, kHiF8, kU8,
      kU16, kU32, kU64, kBool, kF64, kE4M3, kE5M2, kE8M0, kE2M1, kE1M2,        kE2M1, kE1M2};
  return number >= 0 && number < std::ssize(kTypes) ? kTypes[number] : std::nullopt;
}

}  // namespace flowverify::pypto
