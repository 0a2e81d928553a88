#include "frontend/pypto/chip/tile.h"

#include <fmt/core.h>

#include <algorithm>

#include "tensor/view.h"

namespace flowverify::pypto::chip {
namespace {

bool boxes_meet(const LogicalTensor& a, const LogicalTensor& b) {
  const Dims& a_offset = a.residence.offset;
  const Dims& b_offset = b.residence.offset;
  for (int axis = 0; axis < std::min({a_offset.size(), b_offset.size(), a.shape.size(), b.shape.size()});
       ++axis) {
    if (a.shape[axis] < 0 || b.shape[axis] < 0) continue;
    if (a_offset[axis] + a.shape[axis] <= b_offset[axis] || b_offset[axis] + b.shape[axis] <= a_offset[axis])
      return false;
  }
  return true;
}

}  // namespace

Tile tile_of(const Function& function, const LogicalTensor& tensor, Core core, bool assigned) {
  using enum Space::Kind;
  const RawTensor& raw = function.raws[tensor.raw];
  const Residence& at = tensor.residence;
  const ByteRange all{0, bytes_of(raw).value_or(limits::kTensorBytes)};
  if (tensor.memory == MemoryKind::kGlobal) {
    if (assigned && at.bytes != ByteRange()) return {&tensor, &raw, {kStack, tensor.memory}, at.bytes};
    return {&tensor, &raw, {kShared, tensor.memory, raw.owner.value_or(raw.magic)}, all};
  }
  if (!assigned) return {&tensor, &raw, {kBuffer, tensor.memory, at.buffer}, all};
  const Core owner = tensor.memory == MemoryKind::kUnifiedBuffer ? core : Core::kCube;
  return {&tensor, &raw, {kAddressed, tensor.memory, static_cast<int64_t>(owner)}, at.bytes};
}

std::optional<int64_t> bytes_of(const RawTensor& raw) {
  const std::optional<DType> type = element_type(raw.type);
  const std::optional<int64_t> elements = checked_bytes(DType::kU8, raw.shape);
  if (!type || !elements) return std::nullopt;
  return (*elements * bits_of(*type) + 7) / 8;
}

bool are_separate_parts(const Tile& a, const Tile& b) {
  return a.on_chip() && a.shares_raw_with(b) && !boxes_meet(*a.tensor, *b.tensor);
}

bool overlap(const Tile& a, const Tile& b) {
  return a.space == b.space && a.bytes.meets(b.bytes) && !are_separate_parts(a, b);
}

std::string describe_bytes(const Tile& a, const Tile& b) {
  const Space& space = a.space;
  if (space.kind == Space::Kind::kShared) return fmt::format("the global tensor {}", a.tensor->magic);
  if (space.kind == Space::Kind::kBuffer)
    return fmt::format("buffer {} of {}", space.number, name_of(space.memory));
  return fmt::format("bytes {}:{} of {}", std::max(a.bytes.begin, b.bytes.begin),
                     std::min(a.bytes.end, b.bytes.end),
                     space.kind == Space::Kind::kStack ? "the core's stack" : name_of(space.memory));
}

}  // namespace flowverify::pypto::chip
