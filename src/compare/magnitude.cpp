#include "compare/magnitude.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "compare/widening.h"

namespace flowverify::compare {
namespace {

constexpr int64_t kMostSampled = 2048;  // of the whole tensor
constexpr int64_t kMostSampledInColumn = 64;
constexpr double kNotMeasured = -1;

// So many neighbours in a row are never all small by chance.
constexpr int64_t kRunLength = 16;

// The size that a tenth of `sizes` exceed, so that a few huge values do not loosen the check of the others.
double upper_decile(std::vector<double>& sizes) {
  if (sizes.empty()) return 0;
  const size_t above = sizes.size() < 4 ? 0 : std::max<size_t>(1, sizes.size() / 10);
  std::nth_element(sizes.begin(), sizes.begin() + above, sizes.end(), std::greater<>());
  return sizes[above];
}

// The magnitude of a part of a tensor whose whole has the magnitude `usual`. A part can be small by chance,
// so it counts as smaller only with some slack, and with more if it has few elements to show that.
double magnitude_of_part(std::vector<double>& sizes, double usual) {
  const double own = upper_decile(sizes);
  if (sizes.size() < 4) return std::max(own, usual);
  const double with_slack = sizes.size() < 8 ? 32 * std::ranges::max(sizes) : 4 * own;
  return std::max(own, std::min(usual, with_slack));
}

// Visits up to `most` of the positions below `count`. Their steps are uneven, so that no period in the data
// can hide from them.
template <class Visit>
void sample(int64_t count, int64_t most, Visit visit) {
  const int64_t taken = std::min(count, most);
  for (int64_t i = 0; i < taken; ++i) {
    const int64_t begin = i * count / taken;
    const int64_t width = (i + 1) * count / taken - begin;
    visit(begin + static_cast<int64_t>((i * uint64_t{0x9E3779B97F4A7C15} >> 32) % width));
  }
}

}  // namespace

Magnitudes::Magnitudes(const View& golden, const View& start, double largest)
    : golden_(golden),
      start_(start),
      columns_(columns_of(golden)),
      stretches_in_row_((columns_ + kStretchLength - 1) / kStretchLength) {
  std::vector<double> sizes;
  sample(golden.count(), kMostSampled, [&](int64_t index) {
    if (const double size = size_at(index); size > 0) sizes.push_back(size);
  });
  masks_ = find_masks(golden, largest, sizes);
  std::erase_if(sizes, [&](double size) { return is_mask(size); });
  overall_ = upper_decile(sizes);
  // The zeros beside a constant may be what is left of terms of 1, as in an identity matrix, or a mask's own.
  if (is_constant()) overall_ = std::min(overall_, 1.0);
}

double Magnitudes::around(int64_t index) {
  if (is_constant()) return std::max(size_at(index), overall_);
  const double column = column_factor(index % columns_);
  return std::min(in_row(index) * column, most_in_run(index) * std::max(column, 1.0));
}

bool Magnitudes::stands_alone(int64_t index) const {
  // Some element of a sound sum is this small by chance in about one tensor of a thousand.
  constexpr double kRatioForEachElement = 1024;
  if (golden_.count() >= kRunLength) return false;
  const double size = size_at(index);
  return size > 0 && size * kRatioForEachElement * static_cast<double>(golden_.count()) < overall_;
}

bool Magnitudes::is_mask(double value) const { return std::abs(value) >= masks_.least; }

// It is 0 for an element that says nothing of the others, as the older entries of a cache do.
double Magnitudes::size_of_element(double value, double start) const {
  return !std::isfinite(value) || is_mask(value) || value == start ? 0 : std::abs(value);
}

double Magnitudes::size_at(int64_t index) const {
  return size_of_element(double_at(golden_, index), start_.data != nullptr ? double_at(start_, index) : 0);
}

// Those that are not 0.
std::vector<double> Magnitudes::sizes_in(int64_t first, int64_t count) const {
  Chunk value_chunk, start_chunk;
  const auto values = widen(golden_, first, value_chunk, count);
  const auto starts =
      start_.data != nullptr ? widen(start_, first, start_chunk, count) : std::span<const double>();
  std::vector<double> sizes;
  sizes.reserve(count);
  for (size_t i = 0; i < values.size(); ++i) {
    if (const double size = size_of_element(values[i], starts.empty() ? 0 : starts[i]); size > 0)
      sizes.push_back(size);
  }
  return sizes;
}

// The stretches on either side count too, since a few large elements of one may belong with the next.
double Magnitudes::in_row(int64_t index) {
  const int64_t own = index % columns_ / kStretchLength;
  double largest = 0;
  for (int64_t stretch = std::max<int64_t>(own - 1, 0); stretch <= std::min(own + 1, stretches_in_row_ - 1);
       ++stretch)
    largest = std::max(largest, of_stretch(index / columns_, stretch));
  return largest;
}

double Magnitudes::of_stretch(int64_t row, int64_t stretch) {
  if (stretches_.empty()) stretches_.assign(golden_.count() / columns_ * stretches_in_row_, kNotMeasured);
  double& known = stretches_[row * stretches_in_row_ + stretch];
  if (known != kNotMeasured) return known;
  // The last stretch of a row overlaps the one before it, so that it is as long.
  const int64_t length = std::min(kStretchLength, columns_);
  const int64_t begin = std::min(stretch * kStretchLength, columns_ - length);
  std::vector<double> sizes = sizes_in(row * columns_ + begin, length);
  return known = magnitude_of_part(sizes, overall_);
}

// A short run of small elements is a part of its own, whatever lies beside it. This bounds its magnitude.
double Magnitudes::most_in_run(int64_t index) {
  constexpr double kNoBound = std::numeric_limits<double>::infinity();
  constexpr size_t kFewestToShow = 12;
  constexpr double kSlack = 16;
  if (golden_.count() < kRunLength) return kNoBound;
  // The last run overlaps the one before it, so that it is as long.
  const int64_t first = std::min(index - index % kRunLength, golden_.count() - kRunLength);
  if (std::exchange(last_run_, first) == first) return most_in_last_run_;
  const std::vector<double> sizes = sizes_in(first, kRunLength);
  if (sizes.size() >= kFewestToShow) return most_in_last_run_ = kSlack * std::ranges::max(sizes);
  return most_in_last_run_ = sizes.empty() && zeros_are_padding() ? 0 : kNoBound;
}

// Zeros that are scattered, as by a ReLU, were computed, and a sound kernel may miss one by its rounding.
bool Magnitudes::zeros_are_padding() {
  if (zeros_are_padding_) return *zeros_are_padding_;
  int64_t nonzero = 0, before_zero = 0;
  sample(golden_.count() - 1, kMostSampled, [&](int64_t index) {
    if (size_at(index) == 0) return;
    ++nonzero;
    before_zero += size_at(index + 1) == 0 ? 1 : 0;
  });
  return zeros_are_padding_.emplace(10 * before_zero < nonzero);
}

// How a column stands out from the rows that it crosses, as an outlier channel of a model does.
double Magnitudes::column_factor(int64_t column) {
  if (column_factors_.empty()) column_factors_.assign(columns_, kNotMeasured);
  double& known = column_factors_[column];
  if (known != kNotMeasured) return known;
  std::vector<double> ratios;
  sample(golden_.count() / columns_, kMostSampledInColumn, [&](int64_t row) {
    const int64_t index = row * columns_ + column;
    if (const double size = size_at(index); size > 0) ratios.push_back(size / in_row(index));
  });
  return known = magnitude_of_part(ratios, 1);
}

}  // namespace flowverify::compare
