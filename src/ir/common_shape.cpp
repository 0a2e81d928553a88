#include "ir/common_shape.h"

#include <algorithm>

#include "ir/operation.h"
#include "ir/program.h"

namespace flowverify::ir {

bool fits(const Dims& shape, const Dims& common) {
  return std::equal(shape.begin(), shape.end(), common.begin(), common.end(),
                    [](int64_t size, int64_t wanted) { return wanted == kUnknownSize || size == wanted; });
}

void widen_to_fit(const Dims& shape, Dims& common) {
  for (int axis = 0; axis < std::min(shape.size(), common.size()); ++axis) {
    if (common[axis] != shape[axis]) common[axis] = kUnknownSize;
  }
}

}  // namespace flowverify::ir
