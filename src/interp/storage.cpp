#include "interp/storage.h"

#include <cstring>

#include "base/bulk.h"
#include "interp/lanes.h"
#include "kernels/elementwise.h"

namespace flowverify::interp {

void Storage::take_shape(const Dims& new_shape, ir::Fill fill) {
  shaped = true;
  shape = new_shape;
  first_bits = fill.value_or(0);
  starts_written = fill.has_value();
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
  const View part{tensor.view.data + elements.first * size_of(type), type, elements.shape, elements.strides};
  // Zeros take memory by small pages, since a window may be used only here and there.
  if (to_overwrite && is_dense(part)) prefer_huge_pages(part.data, part.count() * size_of(type));
  return part;
}

void Storage::wrote(const Elements& elements, const Unwritten& unwritten) {
  was_stored_to = true;
  refresh_words(elements);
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

void Storage::update(const Elements& elements, const View& value, const Unwritten& unwritten, Update how) {
  if (how.combine == ir::Store::Combine::kReplace) {
    const View target = view(elements, true);
    // Whole lanes are copied much faster than their bytes.
    const bool has_lanes = how.type != type && size_of(how.type) > size_of(type);
    copy_elements(has_lanes ? as_lanes(value, how.type) : value,
                  has_lanes ? as_lanes(target, how.type) : target);
    return wrote(elements, unwritten);
  }
  using enum kernels::Binary;
  constexpr std::array kFunctions{kAdd, kAdd, kMax, kMin, kBitAnd, kBitOr, kBitXor};  // by ir::Store::Combine
  const View target = how.type == type ? view(elements) : as_lanes(view(elements), how.type);
  const View operand = how.type == type ? value : as_lanes(value, how.type);
  if (how.combine == ir::Store::Combine::kAdd) {
    kernels::add_into(operand, target);
  } else {
    kernels::binary(kFunctions[static_cast<size_t>(how.combine)], target, operand, target);
  }

  // The result is written only where both its terms are.
  if (!unwritten) return refresh_words(elements);
  Tensor marks = written.marks(elements);
  for (int64_t i = 0; i < marks.view.count(); ++i) marks.view.data[i] |= unwritten.marks.view.data[i];
  wrote(elements, {std::move(marks), unwritten.source});
}

void Storage::refresh_words(const Elements& elements) {
  if (words.empty()) return;
  for_each_stretch(elements, [&](int64_t first, int64_t length) {
    for (auto word = words.upper_bound(first - int64_t{sizeof(int64_t)});
         word != words.end() && word->first < first + length; ++word) {
      if (word->first + word->second.bytes > first && !std::exchange(word->second.is_fresh, true))
        rewritten_words.push_back(word->first);
    }
  });
}

}  // namespace flowverify::interp
