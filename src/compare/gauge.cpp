#include "compare/gauge.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compare/widening.h"

namespace flowverify::compare {

Gauge::Gauge(const Pairing& pairing, const Summary& want)
    : pairing_(pairing),
      tolerance_(is_float(pairing.got.type) ? pairing.tolerance : Tolerance{}),
      symmetric_(tolerance_.rule == Rule::kPypto),
      wide_integers_(!is_float(pairing.got.type) && !is_float(pairing.want.type) &&
                     std::max(size_of(pairing.got.type), size_of(pairing.want.type)) == sizeof(int64_t)),
      largest_(want.largest_size()) {}

double Gauge::error(int64_t index, double got, double want) const {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (pairing_.is_unwritten(index)) return kInfinite;
  if (got != want) {
    const double error = std::abs(got - want);
    if (std::isnan(error)) return std::isnan(got) && std::isnan(want) ? 0 : kInfinite;
    return error;
  }
  if (!wide_integers_) return 0;
  // These are close, and too large for a double to tell apart.
  const auto bits_at = [&](const View& view) {
    return static_cast<uint64_t>(load_int(address_of(view, index), view.type));
  };
  return std::abs(static_cast<double>(static_cast<int64_t>(bits_at(pairing_.got) - bits_at(pairing_.want))));
}

double Gauge::atol_at(int64_t index) {
  if (tolerance_.share == 0) return tolerance_.atol;
  if (magnitudes().stands_alone(index)) return tolerance_.atol;
  // A whole row or column can cancel. What is left of it is the rounding of the widest type that a kernel
  // computes in, at the size of the rest of the tensor.
  const double noise = pairing_.got.type == DType::kF64 ? 1e-12 : 1e-6;
  return tolerance_.atol +
         std::max(tolerance_.share * magnitudes().around(index), noise * magnitudes().overall());
}

double Gauge::usual_atol() {
  return tolerance_.atol + (tolerance_.share == 0 ? 0 : tolerance_.share * magnitudes().overall());
}

bool Gauge::fails(double error, double allowed) const {
  constexpr double kPyptoFailureFactor = 128;
  return error > (symmetric_ ? kPyptoFailureFactor * allowed : allowed);
}

Magnitudes& Gauge::magnitudes() {
  if (!magnitudes_) magnitudes_.emplace(pairing_.want, pairing_.start, largest_);
  return *magnitudes_;
}

}  // namespace flowverify::compare
