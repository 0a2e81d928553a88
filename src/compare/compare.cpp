#include "compare/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "compare/gauge.h"
#include "compare/widening.h"

namespace flowverify::compare {
namespace {

// Sums the errors of `count` elements and keeps the largest. An error of 0 need not be added.
class ErrorTally {
 public:
  explicit ErrorTally(int64_t count)
      : count_(count), permille_((count + 999) / 1000), kept_(std::max<int64_t>(permille_, 8)) {}

  void add(double error) {
    sum_ += error;
    if (error > floor_) keep(error);
  }

  Difference::Errors errors() {
    if (largest_.empty()) return {};
    std::sort(largest_.begin(), largest_.end(), std::greater<>());
    return {sum_ / static_cast<double>(count_), mean_of_top(8), mean_of_top(permille_), largest_.front()};
  }

 private:
  [[gnu::noinline]] void keep(double error) {
    largest_.push_back(error);
    if (largest_.size() < 2 * kept_) return;
    std::nth_element(largest_.begin(), largest_.begin() + kept_ - 1, largest_.end(), std::greater<>());
    largest_.resize(kept_);
    floor_ = largest_.back();
  }

  double mean_of_top(int64_t top) const {
    const auto end = largest_.begin() + std::min<int64_t>(top, std::ssize(largest_));
    return std::accumulate(largest_.begin(), end, 0.0) / static_cast<double>(std::min(top, count_));
  }

  int64_t count_;
  int64_t permille_;
  size_t kept_;
  double sum_ = 0;
  double floor_ = 0;
  std::vector<double> largest_;
};

// Sums the squares of errors and of goldens. Both are divided by the largest golden, so that none overflows.
class SquareSums {
 public:
  explicit SquareSums(const Summary& want) : scale_(want.largest_size()) {}

  void add(double error, double want) {
    if (scale_ == 0) scale_ = error;  // against zeros, the errors are their own measure
    if (scale_ == 0) return;
    errors_ += (error / scale_) * (error / scale_);
    wanted_ += (want / scale_) * (want / scale_);
  }

  double in_roundings_of(DType type) const {
    return errors_ == 0 ? 0 : std::sqrt(wanted_ > 0 ? errors_ / wanted_ : 1) / (epsilon_of(type) / 2);
  }

 private:
  double scale_;
  double errors_ = 0;
  double wanted_ = 0;
};

int64_t pypto_allowance(int64_t pairs, const Pairing& pairing) {
  const Tolerance& tolerance = pairing.tolerance;
  if (tolerance.rule != Rule::kPypto || !is_float(pairing.got.type)) return 0;
  const double share = std::min({tolerance.rtol, tolerance.atol, 1.0});
  const auto allowance = static_cast<int64_t>(static_cast<double>(pairs) * share);
  return allowance > 0 ? allowance : std::min<int64_t>(16, static_cast<int64_t>(std::sqrt(pairs)) / 2);
}

// Calls `visit` with each pair that differs, in order, for as long as it gives true.
template <class Visit>
bool all_unequal(const Pairing& pairing, Gauge& gauge, Visit visit) {
  return all_pairs(pairing.got, pairing.want, [&](int64_t index, double got, double want) {
    const double error = gauge.error(index, got, want);
    return error == 0 || visit(WrongElement{index, got, want, error, gauge.allowed(index, got, want, error)});
  });
}

// Whether every error is just the distance between two finite numbers, none of which is a mask.
bool is_plain(const Pairing& pairing, Gauge& gauge, const Difference& result) {
  const auto is_narrow_float = [](DType type) { return is_float(type) && type != DType::kF64; };
  return is_narrow_float(pairing.got.type) && is_narrow_float(pairing.want.type) &&
         pairing.unwritten.view.data == nullptr && result.got.non_finite == 0 &&
         result.want.non_finite == 0 && !gauge.magnitudes().is_mask(result.want.largest_size());
}

// Whether an error is 0 is a toss-up in a sound sum. So for plain tensors no branch depends on that.
template <bool kIsPlain>
void measure_errors(const Pairing& pairing, Gauge& gauge, Difference& result) {
  constexpr double kJustBelowOne = 1 - 1e-9;  // by more than rounding can make up
  constexpr double kLeast = std::numeric_limits<double>::denorm_min();
  ErrorTally absolute(pairing.got.count());
  ErrorTally relative(pairing.got.count());
  SquareSums squares(result.want);
  const bool rounds = is_float(pairing.got.type);
  double worst_excess = 0;
  all_pairs(pairing.got, pairing.want, [&](int64_t index, double got, double want) {
    const double error = kIsPlain ? std::abs(got - want) : gauge.error(index, got, want);
    const bool finite = kIsPlain || (std::isfinite(got) && std::isfinite(want));
    result.non_finite += finite ? 0 : 1;
    result.both_zero += got == 0 && error == 0 ? 1 : 0;
    if (kIsPlain || (finite && rounds && !gauge.magnitudes().is_mask(want)))
      squares.add(std::abs(got - want), want);
    if (kIsPlain || (finite && std::isfinite(error))) {
      absolute.add(error);
      relative.add(2 * error / std::max(std::abs(got) + std::abs(want), kLeast));
    }
    const double allowed = gauge.allowed(index, got, want, error);
    if (error <= std::min(worst_excess, 1.0) * allowed * kJustBelowOne) return true;
    result.warnings += gauge.only_warns() && error > allowed ? 1 : 0;
    result.failures += gauge.fails(error, allowed) ? 1 : 0;
    if (const double excess = Gauge::excess(error, allowed); excess > worst_excess) {
      worst_excess = excess;
      result.worst = index;
    }
    return true;
  });
  result.absolute = absolute.errors();
  result.relative = relative.errors();
  result.rms = squares.in_roundings_of(pairing.got.type);
}

}  // namespace

Difference compare(const Pairing& pairing) {
  const bool identical = pairing.unwritten.view.data == nullptr && same_bits(pairing.got, pairing.want);
  Difference result{.want = summarize(pairing.want)};
  Gauge gauge(pairing, result.want);
  if (identical) {
    result.got = result.want;
    result.both_zero = result.want.zeros;
    result.non_finite = result.want.non_finite;
  } else {
    result.got = summarize(pairing.got);
    (is_plain(pairing, gauge, result) ? measure_errors<true> : measure_errors<false>)(pairing, gauge, result);
  }
  result.allowance = pypto_allowance(pairing.got.count() - result.both_zero, pairing);
  result.atol = result.elements_pass() ? gauge.usual_atol() : gauge.atol_at(result.worst);

  const Tolerance& tolerance = pairing.tolerance;
  result.rms_too_large = tolerance.rms && result.rms > *tolerance.rms;
  if (result.worst >= 0 && result.elements_pass()) result.lean = find_lean(pairing, gauge);
  if (result.lean) result.worst = result.lean->example;
  return result;
}

bool passes(const Pairing& pairing) { return passes(pairing, summarize(pairing.want)); }

bool passes(const Pairing& pairing, const Summary& want) {
  Gauge gauge(pairing, want);
  const auto is_bearable = [&](const WrongElement& element) {
    return !gauge.fails(element.error, element.allowed);
  };
  return all_unequal(pairing, gauge, is_bearable) && compare(pairing).passes();
}

bool same_bits(const View& a, const View& b) {
  if (a.type != b.type || a.count() != b.count()) return false;
  return a.data == b.data || a.count() == 0 || std::memcmp(a.data, b.data, a.count() * size_of(a.type)) == 0;
}

void for_each_wrong(const Pairing& pairing, const std::function<void(const WrongElement&)>& visit) {
  Gauge gauge(pairing, summarize(pairing.want));
  all_unequal(pairing, gauge, [&](const WrongElement& element) {
    if (element.error > element.allowed) visit(element);
    return true;
  });
}

ErrorMap map_errors(const Pairing& pairing) {
  constexpr int64_t kMostRows = 64;
  constexpr int64_t kMostColumns = 128;
  constexpr double kLargestCell = 1e30;
  const View& got = pairing.got;
  ErrorMap map{.shape = {got.shape.begin(), got.shape.end()}};
  if (got.count() == 0) return map;
  const int64_t columns = columns_of(got);
  const int64_t rows = got.count() / columns;
  map.rows = static_cast<int>(std::min(rows, kMostRows));
  map.columns = static_cast<int>(std::min(columns, kMostColumns));
  map.cells.resize(static_cast<size_t>(map.rows) * map.columns);

  Gauge gauge(pairing, summarize(pairing.want));
  all_unequal(pairing, gauge, [&](const WrongElement& element) {
    const double excess = std::min(Gauge::excess(element.error, element.allowed), kLargestCell);
    const int64_t row = element.index / columns * map.rows / rows;
    float& cell = map.cells[row * map.columns + element.index % columns * map.columns / columns];
    cell = std::max(cell, static_cast<float>(excess));
    return true;
  });
  return map;
}

std::string element_text(const View& view, int64_t index) {
  const std::byte* element = address_of(view, index);
  if (view.type == DType::kF64) return fmt::format("{}", load_double(element, view.type));
  if (is_float(view.type)) return fmt::format("{}", static_cast<float>(load_double(element, view.type)));
  const int64_t value = load_int(element, view.type);
  if (view.type == DType::kBool) return value != 0 ? "true" : "false";
  return view.type == DType::kU64 ? std::to_string(static_cast<uint64_t>(value)) : std::to_string(value);
}

}  // namespace flowverify::compare
