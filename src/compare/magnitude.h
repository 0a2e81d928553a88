#pragma once

// How large the values of a golden are around each of its elements.
//
// A sum whose terms cancel is small, but its rounding error has the size of the terms. The terms are gone by
// the time of the comparison, so the element's neighbours stand in for them: those near it in its row, and
// those in its column. docs/comparing.md states the rule for users.

#include <cstdint>
#include <optional>
#include <vector>

#include "compare/masks.h"
#include "tensor/view.h"

namespace flowverify::compare {

// Rows are measured in stretches of this many elements.
inline constexpr int64_t kStretchLength = 128;

class Magnitudes {
 public:
  // The views are dense, and `largest` is the size of the golden's largest finite element. `start` is the
  // tensor before the launch, or has no data for zeros. The parts of the golden are measured on first use.
  Magnitudes(const View& golden, const View& start, double largest);

  // Of the whole tensor: the size that a tenth of its nonzero elements exceed. It is 0 if there are none.
  double overall() const { return overall_; }

  double around(int64_t index);

  // Whether the element is one of a few, and so much smaller than the others that it is another quantity.
  bool stands_alone(int64_t index) const;

  bool is_mask(double value) const;

  // Whether the golden has nothing but masks, zeros and a few repeated values.
  bool is_constant() const { return masks_.rest_is_constant; }

 private:
  double size_of_element(double value, double start) const;
  double size_at(int64_t index) const;
  std::vector<double> sizes_in(int64_t first, int64_t count) const;
  double in_row(int64_t index);
  double of_stretch(int64_t row, int64_t stretch);
  double most_in_run(int64_t index);
  double column_factor(int64_t column);
  bool zeros_are_padding();

  View golden_;
  View start_;
  int64_t columns_;
  int64_t stretches_in_row_;
  Masks masks_;
  double overall_ = 0;
  std::vector<double> stretches_;       // by row and stretch; negative until measured
  std::vector<double> column_factors_;  // likewise
  int64_t last_run_ = -1;               // elements are asked for in order, so one run is kept
  double most_in_last_run_ = 0;
  std::optional<bool> zeros_are_padding_;
};

}  // namespace flowverify::compare
