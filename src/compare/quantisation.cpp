#include "compare/quantisation.h"

#include <algorithm>
#include <cmath>

#include "compare/widening.h"

namespace flowverify::compare {

bool differs_as_requantised(const View& got, const View& want) {
  if (got.type != want.type || got.type == DType::kBool || !is_integer(got.type) || bits_of(got.type) > 8)
    return false;
  int64_t allowed = got.count() / 64;
  return all_pairs(got, want, [&](int64_t, double ours, double theirs) {
    return ours == theirs || (std::abs(ours - theirs) == 1 && --allowed >= 0);
  });
}

bool is_within_quantisation_noise(const View& got, const View& want) {
  double largest = 0;
  double worst = 0;
  const bool finite_where_different = all_pairs(got, want, [&](int64_t, double ours, double theirs) {
    if (!std::isfinite(ours) || !std::isfinite(theirs))
      return ours == theirs || (std::isnan(ours) && std::isnan(theirs));
    largest = std::max(largest, std::abs(theirs));
    worst = std::max(worst, std::abs(ours - theirs));
    return true;
  });
  return finite_where_different && worst <= largest / 64;
}

}  // namespace flowverify::compare
