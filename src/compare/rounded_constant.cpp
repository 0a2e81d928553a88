#include "compare/rounded_constant.h"

#include <algorithm>
#include <cmath>

namespace flowverify::compare {

void RoundedConstant::Cast::add(double error, double pattern, double mantissa) {
  whole_.add(error, pattern);
  by_mantissa_[static_cast<size_t>((mantissa - 1) * static_cast<double>(by_mantissa_.size()))].add(error,
                                                                                                   pattern);
}

// A 16-bit input has few mantissas, and a factor makes the same error for all elements that share one. So
// those are summed before they are squared, and count as one piece of evidence if they err alike.
double RoundedConstant::Cast::variance() const {
  double squares = 0;
  for (const Fit& alike : by_mantissa_) {
    if (alike.squares() > 0) squares += std::pow((alike.multiple() - whole_.multiple()) * alike.squares(), 2);
  }
  return squares / whole_.squares();
}

void RoundedConstant::add(double got, double want) {
  const int least_exponent = type_ == DType::kF16 ? -14 : -126;  // below it, all steps are alike
  const double step = std::ldexp(epsilon_of(type_), std::max(std::ilogb(want), least_exponent));
  const double error = (got - want) / step;
  const double mantissa = std::ldexp(std::abs(want), -std::ilogb(want));
  factor_.add(error, want / step);
  offset_.add(error, 1 / step);
  toward_zero_.add(error, want > 0 ? 1 : -1, mantissa);
  up_or_down_.add(error, 1, mantissa);
}

bool RoundedConstant::explains_errors(int64_t rows, double magnitude) const {
  const double by_constant = std::max(factor_.explained(), offset_.explained());
  const Cast& cast = toward_zero_.explained() > up_or_down_.explained() ? toward_zero_ : up_or_down_;
  constexpr double kDeviations = 3;
  if (cast.explained() - by_constant > kDeviations * kDeviations * cast.variance()) return false;

  // A constant is one rounding off at most. A row's own factor, such as its norm, takes several to compute,
  // and only among many rows do those errors cancel.
  constexpr int64_t kManyRows = 8;
  const double most = (rows >= kManyRows ? 1.125 : 2) * epsilon_of(type_) / 2;
  if (factor_.explained() >= offset_.explained()) return std::abs(factor_.multiple()) <= most;
  return std::abs(offset_.multiple()) <= most * magnitude;
}

}  // namespace flowverify::compare
