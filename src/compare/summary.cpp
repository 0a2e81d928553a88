#include "compare/summary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "compare/widening.h"

namespace flowverify::compare {
namespace {

constexpr double kNoBound = std::numeric_limits<double>::infinity();

class Totals {
 public:
  static Totals of(std::span<const double> values) {
    // Independent lanes let the compiler use vectors without reordering a sum.
    constexpr size_t kLanes = 8;
    std::array<double, kLanes> min, max, sum{}, sum_abs{}, zeros{};
    min.fill(kNoBound);
    max.fill(-kNoBound);
    const size_t whole = values.size() / kLanes * kLanes;
    for (size_t i = 0; i < whole; i += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const double value = values[i + lane];
        min[lane] = value < min[lane] ? value : min[lane];
        max[lane] = value > max[lane] ? value : max[lane];
        sum[lane] += value;
        sum_abs[lane] += std::abs(value);
        zeros[lane] += value == 0 ? 1.0 : 0.0;
      }
    }
    Totals totals;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      totals.add({min[lane], max[lane], sum[lane], sum_abs[lane], static_cast<int64_t>(zeros[lane])});
    }
    const bool all_finite = std::isfinite(totals.sum_abs_);
    if (!all_finite) totals = {};
    for (const double value : values.subspan(all_finite ? whole : 0)) totals.add(value);
    return totals;
  }

  Totals() = default;

  void add(const Totals& other) {
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
    sum_ += other.sum_;
    sum_abs_ += other.sum_abs_;
    zeros_ += other.zeros_;
    non_finite_ += other.non_finite_;
  }

  Summary summary(int64_t count) const {
    const auto finite = static_cast<double>(count - non_finite_);
    if (finite == 0) return {.non_finite = non_finite_};
    return {min_, max_, sum_ / finite, sum_abs_ / finite, zeros_, non_finite_};
  }

 private:
  Totals(double min, double max, double sum, double sum_abs, int64_t zeros)
      : min_(min), max_(max), sum_(sum), sum_abs_(sum_abs), zeros_(zeros) {}

  void add(double value) {
    if (std::isfinite(value)) {
      add({value, value, value, std::abs(value), value == 0 ? 1 : 0});
    } else {
      ++non_finite_;
    }
  }

  double min_ = kNoBound;
  double max_ = -kNoBound;
  double sum_ = 0;
  double sum_abs_ = 0;
  int64_t zeros_ = 0;
  int64_t non_finite_ = 0;
};

}  // namespace

Summary summarize(const View& view) {
  Chunk chunk;
  Totals totals;
  for (int64_t first = 0; first < view.count(); first += kChunk)
    totals.add(Totals::of(widen(view, first, chunk)));
  return totals.summary(view.count());
}

}  // namespace flowverify::compare
