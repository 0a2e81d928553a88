#pragma once

#include "interp/written_elements.h"
#include "tensor/view.h"

namespace flowverify::compare {

// What an argument should hold when a launch ends.
struct Golden {
  Tensor values;
  // The elements that whatever made it wrote, so that the kernel must too. The others hold zeros.
  interp::Written written;
};

}  // namespace flowverify::compare
