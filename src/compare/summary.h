#pragma once

#include <algorithm>
#include <cstdint>

#include "tensor/view.h"

namespace flowverify::compare {

// The first four are over the finite elements.
struct Summary {
  double min = 0;
  double max = 0;
  double mean = 0;
  double mean_abs = 0;
  int64_t zeros = 0;
  int64_t non_finite = 0;

  double largest_size() const { return std::max(-min, max); }
};

Summary summarize(const View& view);  // of a dense one

}  // namespace flowverify::compare
