#include "tensor/tensor_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/suggest.h"
#include "tensor/file_headers.h"
#include "tensor/nibbles.h"

namespace flowverify {
namespace {

std::shared_ptr<void> map_privately(const std::string& path, size_t size) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse("{}: cannot read it: {}", path, std::strerror(errno));
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  const int failure = errno;
  close(descriptor);
  if (data == MAP_FAILED) refuse("{}: cannot map it: {}", path, std::strerror(failure));
  return {data, [size](void* mapping) { munmap(mapping, size); }};
}

std::vector<StoredTensor> read_header(std::span<const std::byte> bytes, const std::string& label) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("\x93NUMPY")) return {read_npy_header(bytes, label)};
  if (text.starts_with("PK\3\4")) {
    refuse("{}: it is a zip archive, as numpy.savez and torch.save write; save it as .npy or .safetensors",
           label);
  }
  if (text.size() > 8 && text[8] == '{') return read_safetensors_header(bytes, label);
  refuse("{}: it is neither a .npy nor a .safetensors file", label);
}

// NumPy writes down the type of any other array, so raw elements cannot have been one of those.
bool numpy_saves_raw(DType type) {
  using enum DType;
  return std::ranges::count(std::array{kBF16, kE4M3, kE8M0, kHiF8, kE2M1, kE1M2, kI4}, type) > 0;
}

DType type_to_load(const StoredTensor& stored, std::optional<DType> wanted, const std::string& place) {
  if (stored.type) return *stored.type;
  if (stored.element_bits == 0) refuse("{}: the type {} is not supported", place, stored.type_name);
  if (!wanted) refuse("{}: it does not say what type its elements are ('{}')", place, stored.type_name);
  if (size_of(*wanted) * 8 != stored.element_bits) {
    refuse("{}: its elements have {} bits ('{}'), so they are not {}", place, stored.element_bits,
           stored.type_name, name_of(*wanted));
  }
  if (!numpy_saves_raw(*wanted)) {
    refuse(
        "{}: its elements are raw bytes ('{}'), as NumPy saves {}, so they are not {}; convert the array "
        "with astype before you save it",
        place, stored.type_name, stored.element_bits == 16 ? "bfloat16" : "most 8-bit floats",
        name_of(*wanted));
  }
  return *wanted;
}

// Copies the elements into the form that they have in memory, leaving them in the file's order.
Tensor decode_elements(const std::byte* data, const StoredTensor& stored, DType type) {
  Tensor tensor = uninitialized_tensor(type, stored.shape);
  std::byte* to = tensor.view.data;
  const int64_t count = tensor.view.count();
  if (stored.element_bits == 4) {
    unpack_nibbles(data, count, type, to);
  } else if (bits_of(type) == 4) {
    for (int64_t i = 0; i < count; ++i) unpack_nibbles(data + i, 1, type, to + i);
  } else if (stored.big_endian) {
    for (int64_t i = 0; i < stored.bytes; i += size_of(type)) {
      std::reverse_copy(data + i, data + i + size_of(type), to + i);
    }
  } else {
    std::memcpy(to, data, stored.bytes);
  }
  return tensor;
}

Tensor to_row_major(const Tensor& column_major) {
  View view = column_major.view;
  std::reverse(view.shape.begin(), view.shape.end());
  view.strides = dense_strides(view.shape);
  std::reverse(view.shape.begin(), view.shape.end());
  std::reverse(view.strides.begin(), view.strides.end());
  return clone(view);
}

}  // namespace

TensorFile::TensorFile(std::span<const std::byte> bytes, std::string label, std::shared_ptr<void> mapping)
    : bytes_(bytes),
      label_(std::move(label)),
      mapping_(std::move(mapping)),
      tensors_(read_header(bytes_, label_)) {}

TensorFile TensorFile::open(const std::string& path) {
  std::error_code failure;
  const size_t size = std::filesystem::file_size(path, failure);
  if (failure) refuse("{}: cannot read it: {}", path, failure.message());
  if (size == 0) refuse("{}: it is empty", path);
  const std::shared_ptr<void> mapping = map_privately(path, size);
  return {{static_cast<const std::byte*>(mapping.get()), size}, path, mapping};
}

TensorFile TensorFile::parse(std::span<const std::byte> bytes, std::string label) {
  return {bytes, std::move(label), nullptr};
}

const StoredTensor* TensorFile::find(std::string_view name) const {
  const auto found = std::find_if(tensors_.begin(), tensors_.end(),
                                  [&](const StoredTensor& each) { return each.name == name; });
  return found == tensors_.end() ? nullptr : &*found;
}

const StoredTensor& TensorFile::at(std::string_view name) const {
  if (name.empty() && tensors_.size() == 1) return tensors_.front();
  if (const StoredTensor* found = find(name)) return *found;
  if (name.empty()) refuse("{}: it holds {} tensors, so one must be named", label_, tensors_.size());
  std::vector<std::string_view> names;
  names.reserve(tensors_.size());
  for (const StoredTensor& each : tensors_) names.emplace_back(each.name);
  refuse("{}: it has no tensor named '{}'{}", label_, printable(name), printable(did_you_mean(name, names)));
}

Tensor TensorFile::load(const StoredTensor& stored, std::optional<DType> wanted) const {
  const std::string place =
      stored.name.empty() ? label_ : fmt::format("{}: tensor '{}'", label_, printable(stored.name));
  const DType type = type_to_load(stored, wanted, place);
  const bool usable_in_place =
      mapping_ && stored.offset % size_of(type) == 0 && !stored.big_endian && bits_of(type) >= 8;
  const Tensor tensor =
      usable_in_place
          ? Tensor{dense_view(static_cast<std::byte*>(mapping_.get()) + stored.offset, type, stored.shape),
                   mapping_}
          : decode_elements(bytes_.data() + stored.offset, stored, type);
  return stored.column_major ? to_row_major(tensor) : tensor;
}

}  // namespace flowverify
