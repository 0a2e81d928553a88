#include "frontend/pypto/inspect/padding.h"

#include <algorithm>

#include "frontend/pypto/inspect/field_faults.h"
#include "frontend/pypto/inspect/memories.h"

namespace flowverify::pypto {
namespace {

constexpr int64_t kBitsInBlock = 256;
constexpr int64_t kBlocksInRepeat = 8;  // a vector instruction works on so many at a time
constexpr int64_t kRowsInFractal = 16;

class PaddingCheck {
 public:
  explicit PaddingCheck(const Function& function) : function_(function), seen_(function.raws.size()) {}

  std::vector<Finding> run() && {
    // The tiles of a convolution have a layout of their own, which PadLocalBuffer leaves alone.
    for (const Operation& operation : function_.operations) {
      if (operation.attribute("isConv") == nullptr) continue;
      for (const LogicalTensor* tensor : operands_of(function_, operation)) seen_[tensor->raw] = true;
    }
    for (const Operation& operation : function_.operations) {
      if (operation.opcode.ends_with("_ALLOC")) continue;
      for (const LogicalTensor* tensor : operands_of(function_, operation)) check_tile(operation, *tensor);
      if (operation.opcode == "BRCB") check_block_broadcast(operation);
      if (const auto* padded = operation.value_of<std::vector<int64_t>>("op_attr_row_pad")) {
        const auto inputs = tensors_of(function_, operation.inputs);
        for (size_t i = 0; i < std::min(inputs.size(), padded->size()); ++i) {
          if ((*padded)[i] != 0) check_spare_rows(operation, *inputs[i]);
        }
      }
    }
    return std::move(faults_).take();
  }

 private:
  const Dims& raw_shape(const LogicalTensor& tensor) const { return function_.raws[tensor.raw].shape; }

  // How many of the tensor's elements fill a block. It is 1 if that cannot be told.
  int64_t block_of(const LogicalTensor& tensor) const {
    const auto type = element_type(function_.raws[tensor.raw].type);
    return type && bits_of(*type) >= 8 ? kBitsInBlock / bits_of(*type) : 1;
  }

  void check_tile(const Operation& operation, const LogicalTensor& tensor) {
    const Dims& shape = raw_shape(tensor);
    if (tensor.memory == MemoryKind::kGlobal || shape.empty() || std::ranges::count(shape, -1) > 0) return;
    if (!std::ranges::equal(tensor.shape, shape, std::less_equal())) {
      faults_.add(FindingKind::kPlacement, function_, operation,
                  "tensor {} has the shape {}, which its rawshape {} cannot hold", tensor.magic,
                  to_string(tensor.shape), to_string(shape));
    }
    // Only in a leaf is the offset known, and only there does it become an address.
    const Dims& offset = tensor.residence.offset;
    for (int axis = 0; axis < std::min({offset.size(), tensor.shape.size(), shape.size()}); ++axis) {
      if (offset[axis] == 0 || (offset[axis] > 0 && offset[axis] + tensor.shape[axis] <= shape[axis]))
        continue;
      faults_.add(FindingKind::kPlacement, function_, operation,
                  "tensor {} has the shape {} at the offset {}, which is outside its rawshape {}",
                  tensor.magic, to_string(tensor.shape), to_string(offset), to_string(shape));
    }
    if (seen_[tensor.raw]) return;
    seen_[tensor.raw] = true;

    const int last = shape.size() - 1;
    if (tensor.memory == MemoryKind::kUnifiedBuffer) {
      // A column is stored as one row.
      const bool is_column = last > 0 && shape[last] == 1;
      return require_multiple(operation, tensor, is_column ? last - 1 : last, block_of(tensor));
    }
    // Biases and scales are single rows.
    const bool is_matrix = tensor.memory <= MemoryKind::kAccumulator && last == 1 && shape[0] != 1;
    if (!is_matrix) return;
    require_multiple(operation, tensor, 0, kRowsInFractal);
    require_multiple(operation, tensor, 1, std::max(kRowsInFractal, block_of(tensor)));
  }

  // BRCB turns eight rows into blocks at a time.
  void check_block_broadcast(const Operation& operation) {
    for (const LogicalTensor* tensor : tensors_of(function_, operation.outputs)) {
      const int dimensions = raw_shape(*tensor).size();
      if (dimensions > 1) require_multiple(operation, *tensor, dimensions - 2, kBlocksInRepeat);
    }
  }

  // The instruction reads a whole repeat from the start of each row, also of the last.
  void check_spare_rows(const Operation& operation, const LogicalTensor& tensor) {
    const Dims& shape = raw_shape(tensor);
    const int rows = shape.size() - 2;
    if (rows < 0 || tensor.shape.size() != shape.size() || shape.back() < block_of(tensor)) return;
    const int64_t blocks = shape.back() / block_of(tensor);
    const int64_t needed = tensor.shape[rows] + (kBlocksInRepeat - 1) / blocks;
    if (block_of(tensor) == 1 || shape[rows] >= needed) return;
    faults_.add(FindingKind::kPlacement, function_, operation,
                "it reads 256 bytes from each row of tensor {}, so the rawshape {} needs {} rows",
                tensor.magic, to_string(shape), needed);
  }

  void require_multiple(const Operation& operation, const LogicalTensor& tensor, int axis, int64_t unit) {
    const Dims& shape = raw_shape(tensor);
    if (shape[axis] % unit == 0) return;
    faults_.add(FindingKind::kPlacement, function_, operation,
                "tensor {} in {} has the rawshape {}, but dimension {} must be padded to a multiple of {}",
                tensor.magic, chip::name_of(tensor.memory), to_string(shape), axis, unit);
  }

  const Function& function_;
  std::vector<bool> seen_;  // by raw tensor
  FieldFaults faults_;
};

}  // namespace

std::vector<Finding> check_padding(const Function& function, const Progress& progress) {
  if (!progress.has_run("PadLocalBuffer")) return {};
  return PaddingCheck(function).run();
}

}  // namespace flowverify::pypto
