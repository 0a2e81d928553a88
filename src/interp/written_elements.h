#pragma once

#include <cstdint>
#include <memory>

#include "tensor/view.h"

namespace flowverify::interp {

// Some elements of a dense buffer: first + sum(index * strides), in row-major order of `shape`.
struct Elements {
  int64_t first = 0;
  Dims shape;
  Dims strides;
};

// The position of the last element in its buffer. There must be at least one.
inline int64_t last_of(const Elements& elements) {
  int64_t last = elements.first;
  for (int axis = 0; axis < elements.shape.size(); ++axis)
    last += (elements.shape[axis] - 1) * elements.strides[axis];
  return last;
}

// Calls `visit(first, length)` for each stretch of elements that are consecutive in the buffer, in order.
template <class Visit>
void for_each_stretch(const Elements& elements, Visit visit) {
  if (elements.shape.product() == 0) return;
  int outer = elements.shape.size();
  int64_t length = 1;
  while (outer > 0 && (elements.shape[outer - 1] == 1 || elements.strides[outer - 1] == length)) {
    length *= elements.shape[--outer];
  }
  Dims index = Dims::filled(outer, 0);
  for (int64_t first = elements.first;;) {
    visit(first, length);
    int axis = outer - 1;
    for (; axis >= 0 && ++index[axis] == elements.shape[axis]; --axis) {
      first -= (index[axis] - 1) * elements.strides[axis];
      index[axis] = 0;
    }
    if (axis < 0) return;
    first += elements.strides[axis];
  }
}

// Which elements of a buffer hold written data. It takes no memory while all do or none does. Otherwise it
// has a bit for each element of those blocks that are written in part. Copies share those bits.
class Written {
 public:
  Written() = default;
  Written(int64_t count, bool all) : count_(count), all_(all) {}

  bool covers(const Elements& elements) const;
  void add(const Elements& elements);
  bool has(int64_t element) const;
  int64_t count() const;  // of those that are written

  // Marks are dense bool tensors, true for what is not written.
  Tensor marks(const Elements& elements) const;
  void assign(const Elements& elements, const View& marks);

 private:
  class Blocks;
  void spell_out();

  int64_t count_ = 0;
  bool all_ = false;
  std::shared_ptr<Blocks> blocks_;
};

// What one launch did to one of its arguments.
struct ArgumentWrites {
  Written written;   // an argument that is not `out` counts as all written from the start
  bool any = false;  // whether the launch stored anything there
};

}  // namespace flowverify::interp
