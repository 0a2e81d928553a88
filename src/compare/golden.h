#pragma once

#include <algorithm>
#include <span>

#include "interp/written_elements.h"
#include "tensor/view.h"

namespace flowverify::compare {

// What an argument should hold when a launch ends.
struct Golden {
  Tensor values;  // one from a file may have only the argument's first rows
  // The elements that the reference or the earlier stage wrote, which the kernel must write too. The others
  // hold zeros.
  interp::Written written;
};

// Whether `part` is the shape of some or all of the first rows of `whole`.
inline bool is_first_rows_of(std::span<const int64_t> part, const Dims& whole) {
  if (part.empty() || whole.empty()) return part.empty() && whole.empty();
  return part[0] >= 0 && part[0] <= whole[0] &&
         std::equal(part.begin() + 1, part.end(), whole.begin() + 1, whole.end());
}

// Those rows of a dense view. A view with no data stays one.
inline View first_rows(const View& whole, const Dims& part) {
  return whole.data == nullptr && whole.shape.empty() ? whole : dense_view(whole.data, whole.type, part);
}

}  // namespace flowverify::compare
