#pragma once

#include "interp/written_elements.h"
#include "tensor/view.h"

namespace flowverify::compare {

// What an argument should hold when a launch ends.
struct Golden {
  Tensor values;
  // The elements that the reference or the earlier stage wrote, which the kernel must write too. The others
  // hold zeros.
  interp::Written written;
};

}  // namespace flowverify::compare
