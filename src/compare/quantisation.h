#pragma once

// A pass that tiles a sum in another way moves a float by a rounding error. If that float is then quantised,
// a few integers land on their neighbour, which is no fault. These functions recognise such a difference.

#include "tensor/view.h"

namespace flowverify::compare {

// Whether two dense tensors of 4-bit or 8-bit integers differ by at most one step, and in at most one element
// in 64.
bool differs_as_requantised(const View& got, const View& want);

// Whether two dense tensors are as close as results that were computed from such a pair: no element is off by
// more than 1/64 of the largest finite magnitude, which is two steps of an 8-bit integer.
bool is_within_quantisation_noise(const View& got, const View& want);

}  // namespace flowverify::compare
