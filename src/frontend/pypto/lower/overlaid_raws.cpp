#include "frontend/pypto/lower/overlaid_raws.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>

#include "base/limits.h"

namespace flowverify::pypto {
namespace {

// A raw tensor with more tensors than this is taken to be overlaid, which only makes its program longer.
constexpr size_t kMostTensorsCompared = 1024;

struct FilledTensor {
  const LogicalTensor* tensor = nullptr;
  Dims offset;
};

// Nothing if it depends on a call or on a run.
std::optional<Dims> fixed_offset_of(const Function& function, const LogicalTensor& tensor) {
  if (function.graph_type == GraphType::kLeaf)
    return tensor.memory == MemoryKind::kGlobal ? std::nullopt : std::optional(tensor.residence.offset);
  if (tensor.offset.size() > limits::kDimensions) return std::nullopt;
  Dims offset;
  for (const TermId id : tensor.offset) {
    const Term& term = function.terms[id];
    if (term.kind != Term::Kind::kConstant || term.value < 0) return std::nullopt;
    offset.push_back(term.value);
  }
  return offset;
}

bool have_common_element(const FilledTensor& a, const FilledTensor& b) {
  const Dims& a_shape = a.tensor->shape;
  const Dims& b_shape = b.tensor->shape;
  for (int axis = 0; axis < std::min({a.offset.size(), b.offset.size(), a_shape.size(), b_shape.size()});
       ++axis) {
    const int64_t apart = b.offset[axis] - a.offset[axis];
    const int64_t size = apart < 0 ? b_shape[axis] : a_shape[axis];
    if (size >= 0 && std::abs(apart) >= size) return false;
  }
  return true;
}

bool any_two_meet(std::span<const FilledTensor> tensors) {
  if (tensors.size() > kMostTensorsCompared) return true;
  for (size_t i = 0; i < tensors.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (have_common_element(tensors[i], tensors[j])) return true;
    }
  }
  return false;
}

// An operation whose output is in the raw tensor of an input only renames or updates that input.
std::vector<const LogicalTensor*> tensors_filled_in(const Function& function) {
  std::vector<const LogicalTensor*> filled;
  for (const Operation& operation : function.operations) {
    if (operation.opcode == "CALL" || operation.opcode.ends_with("_ALLOC")) continue;
    for (const Magic magic : operation.outputs) {
      const LogicalTensor* output = function.tensor(magic);
      const auto is_beside_output = [&](Magic input) {
        const LogicalTensor* tensor = function.tensor(input);
        return tensor != nullptr && tensor->raw == output->raw;
      };
      if (output != nullptr && std::ranges::none_of(operation.inputs, is_beside_output))
        filled.push_back(output);
    }
  }
  std::ranges::sort(filled, {}, [](const LogicalTensor* each) { return std::pair(each->raw, each->magic); });
  filled.erase(std::unique(filled.begin(), filled.end()), filled.end());
  return filled;
}

}  // namespace

std::vector<Magic> overlaid_raws(const Function& function) {
  const std::vector<const LogicalTensor*> filled = tensors_filled_in(function);
  std::vector<Magic> raws;
  std::vector<FilledTensor> together;
  for (size_t next = 0; next < filled.size(); together.clear()) {
    const int32_t raw = filled[next]->raw;
    for (; next < filled.size() && filled[next]->raw == raw; ++next) {
      if (const auto offset = fixed_offset_of(function, *filled[next]))
        together.push_back({filled[next], *offset});
    }
    if (any_two_meet(together)) raws.push_back(function.raws[raw].magic);
  }
  return raws;
}

}  // namespace flowverify::pypto
