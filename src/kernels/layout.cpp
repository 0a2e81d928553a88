#include "kernels/layout.h"

#include <algorithm>

#include "kernels/elementwise.h"
#include "kernels/lanes.h"
#include "tensor/nibbles.h"

namespace flowverify::kernels {
namespace {

// Copies dense elements of the view's own type and shape into it.
void copy_from_dense(std::byte* data, const View& out) {
  copy_elements(dense_view(data, out.type, out.shape), out);
}

View every_nth(const View& view, int axis, int64_t first, int64_t step, int64_t count) {
  View result = narrow(view, axis, first, count);
  result.strides[axis] *= step;
  return result;
}

int bit_position(int64_t element, BitOrder order) {
  return order == BitOrder::kLittle ? element % 8 : 7 - element % 8;
}

}  // namespace

void reshape(const View& in, const View& out) {
  if (is_dense(out)) return copy_elements(in, dense_view(out.data, out.type, in.shape));
  copy_from_dense(flatten(in).view.data, out);
}

void bitcast(const View& in, const View& out) {
  if (bits_of(in.type) == bits_of(out.type) && bits_of(in.type) != 4) {
    return copy_elements({in.data, out.type, in.shape, in.strides}, out);
  }
  Tensor bits = clone(in);  // which also aligns them for a wider type
  if (bits_of(in.type) == 4) {
    const Tensor elements = bits;
    bits = uninitialized_tensor(DType::kU8, {(in.count() + 1) / 2});
    pack_nibbles(elements.view.data, in.count(), bits.view.data);
  }
  if (bits_of(out.type) == 4) {
    const Tensor packed = bits;
    bits = uninitialized_tensor(out.type, out.shape);
    unpack_nibbles(packed.view.data, out.count(), out.type, bits.view.data);
  }
  copy_from_dense(bits.view.data, out);
}

void concatenate(std::span<const View> parts, int axis, const View& out) {
  int64_t offset = 0;
  for (const View& part : parts) {
    copy_elements(part, narrow(out, axis, offset, part.shape[axis]));
    offset += part.shape[axis];
  }
}

void interleave(std::span<const View> parts, int axis, const View& out) {
  for (size_t i = 0; i < parts.size(); ++i) {
    copy_elements(parts[i], every_nth(out, axis, i, parts.size(), parts[i].shape[axis]));
  }
}

void pad(const View& in, const View& value, const View& out) {
  copy_elements(value, out);
  copy_elements(in, {out.data, out.type, in.shape, out.strides});
}

void repeat(const View& in, int axis, int64_t times, const View& out) {
  if (out.count() == 0) return;
  const int64_t length = out.shape[axis];
  for (int64_t phase = 0; phase < std::min(times, length); ++phase) {
    const int64_t count = (length - phase + times - 1) / times;
    copy_elements(narrow(in, axis, 0, count), every_nth(out, axis, phase, times, count));
  }
}

void unfold(const View& in, int axis, const Sliding& sliding, const View* value, const View& out) {
  if (out.count() == 0) return;
  if (value != nullptr) {
    copy_elements(*value, out);
  } else {
    fill_int(out, 0);
  }
  const int64_t windows = out.shape[axis];
  for (int64_t element = 0; element < out.shape[axis + 1]; ++element) {
    const int64_t start = sliding.first + element * sliding.dilation;
    const auto windows_before = [&](int64_t position) {
      return std::clamp<int64_t>((position - start + sliding.step - 1) / sliding.step, 0, windows);
    };
    const int64_t skipped = windows_before(0);
    const int64_t count = windows_before(in.shape[axis]) - skipped;
    if (count == 0) continue;
    copy_elements(every_nth(in, axis, start + skipped * sliding.step, sliding.step, count),
                  narrow(pick(out, axis + 1, element), axis, skipped, count));
  }
}

void triangle(const View& in, int64_t diagonal, bool upper, const View& out) {
  if (out.count() == 0) return;
  const int row_axis = out.shape.size() - 2;
  const int64_t rows = out.shape[row_axis];
  const int64_t columns = out.shape.back();
  diagonal = std::clamp(diagonal, -rows, columns);
  copy_elements(in, out);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t edge = std::clamp<int64_t>(row + diagonal + (upper ? 0 : 1), 0, columns);
    const View line = pick(out, row_axis, row);
    fill_int(upper ? narrow(line, row_axis, 0, edge) : narrow(line, row_axis, edge, columns - edge), 0);
  }
}

void pack_bits(const View& in, BitOrder order, const View& out) {
  const int axis = in.shape.size() - 1;
  const Lanes bits(in, axis, DType::kBool);
  const Lanes bytes(out.shape, axis, DType::kU8);
  for (int64_t lane = 0; lane < bits.count(); ++lane) {
    auto* packed = bytes.lane<uint8_t>(lane);
    std::fill_n(packed, bytes.length(), 0);
    for (int64_t i = 0; i < bits.length(); ++i) {
      if (bits.lane<uint8_t>(lane)[i] != 0) packed[i / 8] |= 1 << bit_position(i, order);
    }
  }
  bytes.cast_to(out);
}

void unpack_bits(const View& in, BitOrder order, const View& out) {
  const int axis = in.shape.size() - 1;
  const Lanes bytes(in, axis, DType::kU8);
  const Lanes bits(out.shape, axis, DType::kBool);
  for (int64_t lane = 0; lane < bits.count(); ++lane) {
    for (int64_t i = 0; i < bits.length(); ++i) {
      bits.lane<uint8_t>(lane)[i] = (bytes.lane<uint8_t>(lane)[i / 8] >> bit_position(i, order)) & 1;
    }
  }
  bits.cast_to(out);
}

}  // namespace flowverify::kernels
