#pragma once

// Finds wrong values among the goldens, since data that is right for another rank, row or launch has only
// gone to the wrong place.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "compare/compare.h"

namespace flowverify::compare {

// Consecutive wrong elements of one row.
struct WrongStretch {
  int64_t first = 0;
  std::vector<double> values;
  std::vector<double> allowed;  // the error of each
  FLOWVERIFY_FIELDS(first, values, allowed)
};

// The stretch around a wrong element. It is empty if its values are so plain that a match would mean nothing.
WrongStretch wrong_stretch_around(const Pairing& pairing, int64_t element);

// Where the stretch starts in a golden that has it: at its own place, else in the same columns of another
// row, else anywhere.
std::optional<int64_t> find_stretch(const WrongStretch& stretch, const View& golden);

// "y[2, 0:64]"
std::string stretch_name(const std::string& tensor, const Dims& shape, int64_t first, int64_t count);

}  // namespace flowverify::compare
