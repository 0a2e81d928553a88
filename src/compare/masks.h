#pragma once

// Finds the values with which a golden is masked or padded, such as -1e9 or -1. They were not computed, so
// they say nothing of how exact the other elements can be.

#include <limits>
#include <span>

#include "tensor/view.h"

namespace flowverify::compare {

struct Masks {
  double least = std::numeric_limits<double>::infinity();  // an element of this size or more is a mask
  bool rest_is_constant = false;  // the other elements are only a few repeated values, or zeros
};

// The view is dense, and `largest` is the size of its largest finite element. `sampled` holds the sizes of
// some of its nonzero elements.
Masks find_masks(const View& golden, double largest, std::span<const double> sampled);

}  // namespace flowverify::compare
