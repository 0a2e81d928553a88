#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "compare/compare.h"
#include "compare/magnitude.h"

namespace flowverify::compare {

// Measures each pair of elements of a pairing, which must outlive it, against its tolerance.
class Gauge {
 public:
  Gauge(const Pairing& pairing, const Summary& want);

  // |got - want|: 0 for equal infinities and for two NaNs, and infinite for any other pair that holds one,
  // and for an element that was not written.
  double error(int64_t index, double got, double want) const;

  // What the element may be off by. It leaves out the golden's magnitude if `error` is allowed without that.
  double allowed(int64_t index, double got, double want, double error) {
    const double scale = symmetric_ ? (std::abs(got) + std::abs(want)) / 2 : std::abs(want);
    if (!std::isfinite(scale)) return 0;
    const double relative = tolerance_.rtol * scale;
    return relative + (error <= relative + tolerance_.atol ? tolerance_.atol : atol_at(index));
  }

  // The part of an element's tolerance that does not depend on its own value, and that of a usual element.
  double atol_at(int64_t index);
  double usual_atol();

  // Under PyPTO's rule an error that is past the tolerance, but not far past it, is only a warning.
  bool only_warns() const { return symmetric_; }
  bool fails(double error, double allowed) const;

  Magnitudes& magnitudes();

  // The error as a multiple of what is allowed. Where no error is allowed, the result is above 1 and still
  // grows with the error, so that the worst element can be found.
  static double excess(double error, double allowed) { return allowed > 0 ? error / allowed : 2 + error; }

 private:
  const Pairing& pairing_;
  Tolerance tolerance_;
  bool symmetric_;
  bool wide_integers_;
  double largest_;
  std::optional<Magnitudes> magnitudes_;
};

}  // namespace flowverify::compare
