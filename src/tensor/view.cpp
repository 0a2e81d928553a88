#include "tensor/view.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/bulk.h"
#include "tensor/rows.h"

namespace flowverify {
namespace {

constexpr size_t kLazyZeroBytes = size_t{256} << 10;

Tensor dense_tensor(std::shared_ptr<void> memory, DType type, const Dims& shape) {
  const View view = dense_view(static_cast<std::byte*>(memory.get()), type, shape);
  return {view, std::move(memory)};
}

}  // namespace

Dims dense_strides(const Dims& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

View dense_view(std::byte* data, DType type, const Dims& shape) {
  return {data, type, shape, dense_strides(shape)};
}

bool is_dense(const View& view) {
  int64_t stride = 1;
  for (int axis = view.shape.size() - 1; axis >= 0; --axis) {
    if (view.shape[axis] != 1 && view.strides[axis] != stride) return view.count() == 0;
    stride *= view.shape[axis];
  }
  return true;
}

std::byte* element_at(const View& view, const Dims& index) {
  int64_t offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * view.strides[axis];
  return view.data + offset * size_of(view.type);
}

Dims unravel(int64_t flat, const Dims& shape) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const int64_t size = std::max<int64_t>(shape[axis], 1);
    index[axis] = flat % size;
    flat /= size;
  }
  return index;
}

View slice(const View& view, const Dims& offset, const Dims& extent) {
  return {element_at(view, offset), view.type, extent, view.strides};
}

View broadcast_to(const View& view, const Dims& shape) {
  View result{view.data, view.type, shape, shape};
  const int added = shape.size() - view.shape.size();
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool repeats = axis < added || view.shape[axis - added] != shape[axis];
    result.strides[axis] = repeats ? 0 : view.strides[axis - added];
  }
  return result;
}

View swap_axes(const View& view, int first, int second) {
  View result = view;
  std::swap(result.shape[first], result.shape[second]);
  std::swap(result.strides[first], result.strides[second]);
  return result;
}

std::optional<Dims> broadcast_shape(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Dims shape = a;
  for (int axis = 0; axis < b.size(); ++axis) {
    int64_t& size = shape[axis + a.size() - b.size()];
    if (size == 1) size = b[axis];
    if (b[axis] != size && b[axis] != 1) return std::nullopt;
  }
  return shape;
}

std::optional<int64_t> checked_bytes(DType type, const Dims& shape) {
  // An empty tensor's other dimensions are held to the limit too, so that its strides cannot overflow.
  auto bytes = static_cast<int64_t>(size_of(type));
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) return std::nullopt;
  }
  if (bytes > limits::kTensorBytes) return std::nullopt;
  return shape.product() == 0 ? 0 : bytes;
}

void copy_elements(const View& from, const View& to) {
  for_each_plane<2>({&to, &from}, [&](const Plane<2>& plane) {
    copy_plane(plane.of[1], plane.of[0], plane.rows, plane.length, size_of(to.type));
  });
}

Tensor uninitialized_tensor(DType type, const Dims& shape) {
  const size_t bytes = shape.product() * size_of(type);
  // It comes from the heap, where the next temporary finds its pages ready. A large one begins on a huge
  // page.
  const std::align_val_t alignment{bytes < (size_t{4} << 20) ? 64 : size_t{2} << 20};
  void* block = operator new(bytes, alignment);
  prefer_huge_pages(block, bytes);
  return dense_tensor({block, [alignment](void* own) { operator delete(own, alignment); }}, type, shape);
}

Tensor zero_tensor(DType type, const Dims& shape) {
  const size_t bytes = shape.product() * size_of(type);
  if (bytes < kLazyZeroBytes) {
    Tensor tensor = uninitialized_tensor(type, shape);
    std::memset(tensor.view.data, 0, bytes);
    return tensor;
  }
  void* data =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return dense_tensor({data, [bytes](void* block) { munmap(block, bytes); }}, type, shape);
}

Tensor clone(const View& view) {
  Tensor tensor = uninitialized_tensor(view.type, view.shape);
  copy_elements(view, tensor.view);
  return tensor;
}

Tensor as_dense(const View& view) { return is_dense(view) ? Tensor{view} : clone(view); }

}  // namespace flowverify
