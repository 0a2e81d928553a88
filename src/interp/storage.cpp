#include "interp/storage.h"

#include <cstring>

namespace flowverify::interp {

void Storage::take_shape(const Dims& new_shape, ir::Fill fill) {
  shaped = true;
  shape = new_shape;
  first_bits = fill.value_or(0);
  written = Written(shape.product(), fill.has_value());
}

View Storage::view(const Elements& elements, bool to_overwrite) {
  if (tensor.view.data == nullptr) {
    // Never-written data reads as zero, so that even a faulty run gives the same bits every time.
    const bool whole = to_overwrite && elements.shape.product() == shape.product();
    tensor = whole || first_bits != 0 ? uninitialized_tensor(type, shape) : zero_tensor(type, shape);
    if (!whole && first_bits != 0)
      copy_elements(dense_view(reinterpret_cast<std::byte*>(&first_bits), type, {}), tensor.view);
  }
  return {tensor.view.data + elements.first * size_of(type), type, elements.shape, elements.strides};
}

void Storage::wrote(const Elements& elements, const Unwritten& unwritten) {
  was_stored_to = true;
  if (unwritten) {
    written.assign(elements, unwritten.marks.view);
    source = unwritten.source;
  } else {
    written.add(elements);
  }
}

void Storage::clear(const Elements& elements) {
  wrote(elements, {});
  if (first_bits != 0) view(elements, true);
  if (tensor.view.data == nullptr) return;
  for_each_stretch(elements, [&, size = size_of(type)](int64_t first, int64_t length) {
    std::memset(tensor.view.data + first * size, 0, length * size);
  });
}

}  // namespace flowverify::interp
