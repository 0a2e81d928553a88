#pragma once

// Reads .npy and .safetensors files. They are untrusted: anything wrong in one is an InputError that names
// it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/view.h"

namespace flowverify {

// What a file's header says of one tensor.
struct StoredTensor {
  std::string name;           // empty in a .npy file
  std::optional<DType> type;  // none if the file does not say, or names a type that is not one of ours
  std::string type_name;      // as the file spells it
  Dims shape;

  int64_t offset = 0;
  int64_t bytes = 0;
  int element_bits = 0;  // 0 if it cannot be loaded as any type
  bool big_endian = false;
  bool column_major = false;
};

class TensorFile {
 public:
  // Maps the file and reads only its header. Its contents tell the format, not its name.
  static TensorFile open(const std::string& path);
  // The same from memory, which must outlive this object. Tensors are copied out of it.
  static TensorFile parse(std::span<const std::byte> bytes, std::string label);

  const std::vector<StoredTensor>& tensors() const { return tensors_; }  // in the header's order
  const StoredTensor* find(std::string_view name) const;                 // or null
  // The tensor of that name, or the only one if `name` is empty. Refuses if there is none such.
  const StoredTensor& at(std::string_view name) const;

  // A dense tensor that may outlive this object. Writing to it never changes the file, but two loads from one
  // TensorFile may share memory. `wanted` gives a type to elements that have only a size, which is how NumPy
  // saves those of ml_dtypes, and must be one of those. A type that the file states is kept, for the caller
  // to check or cast.
  Tensor load(const StoredTensor& stored, std::optional<DType> wanted = std::nullopt) const;

 private:
  TensorFile(std::span<const std::byte> bytes, std::string label, std::shared_ptr<void> mapping);

  std::span<const std::byte> bytes_;
  std::string label_;
  std::shared_ptr<void> mapping_;
  std::vector<StoredTensor> tensors_;
};

}  // namespace flowverify
