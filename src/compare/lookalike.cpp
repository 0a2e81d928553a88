#include "compare/lookalike.h"

#include <algorithm>
#include <cmath>

#include "trace/trace.h"

namespace flowverify::compare {
namespace {

constexpr int64_t kLongestStretch = 1 << 16;
// How much less likely than certain a match by chance must be, as a power of two.
constexpr double kBitsOfSurprise = 10;

// The last axis that has more than one element.
int row_axis(const Dims& shape) {
  int axis = shape.size() - 1;
  while (axis > 0 && shape[axis] == 1) --axis;
  return axis;
}

int64_t row_length(const Dims& shape) { return shape.empty() ? 1 : shape[row_axis(shape)]; }

double number_at(const View& dense, int64_t element) {
  return load_double(dense.data + element * size_of(dense.type), dense.type);
}

// About how many bits it takes to hit these values by chance. A value that repeats adds none.
double surprise_of(const WrongStretch& stretch) {
  double bits = 0;
  for (size_t i = 0; i < stretch.values.size(); ++i) {
    const double value = stretch.values[i];
    if (value == 0 || (i > 0 && value == stretch.values[i - 1])) continue;
    const double allowed = stretch.allowed[i];
    bits += std::log2(1 + std::abs(value) / (allowed > 0 ? 2 * allowed : std::min(std::abs(value), 1.0)));
  }
  return bits;
}

}  // namespace

WrongStretch wrong_stretch_around(const Pairing& pairing, int64_t element) {
  const int64_t length = row_length(pairing.got.shape);
  const int64_t row = element - element % length;
  const int64_t begin = row + (element - row) / kLongestStretch * kLongestStretch;
  const int64_t end = std::min(row + length, begin + kLongestStretch);
  std::vector<WrongElement> wrong;
  for_each_wrong(pairing, [&](const WrongElement& one) {
    if (one.index >= begin && one.index < end) wrong.push_back(one);
  });
  auto first = std::ranges::find(wrong, element, &WrongElement::index);
  if (first == wrong.end()) return {};
  // A few elements in a row may be right by chance.
  const auto is_close = [](const WrongElement& a, const WrongElement& b) { return b.index - a.index <= 4; };
  auto last = first;
  while (first != wrong.begin() && is_close(first[-1], *first)) --first;
  while (last + 1 != wrong.end() && is_close(*last, last[1])) ++last;

  WrongStretch stretch{.first = first->index};
  for (int64_t index = first->index; index <= last->index; ++index) {
    if (first->index < index) ++first;
    const double value = number_at(pairing.got, index);
    if (pairing.is_unwritten(index) || !std::isfinite(value)) return {};
    stretch.values.push_back(value);
    stretch.allowed.push_back(first->allowed + pairing.tolerance.rtol * std::abs(value));
  }
  return surprise_of(stretch) >= kBitsOfSurprise ? stretch : WrongStretch{};
}

std::optional<int64_t> find_stretch(const WrongStretch& stretch, const View& golden) {
  const auto count = std::ssize(stretch.values);
  if (count == 0 || golden.count() == 0) return std::nullopt;
  const int64_t length = row_length(golden.shape);
  const auto is_at = [&](int64_t first) {
    if (first + count > golden.count() || first % length + count > length) return false;
    for (int64_t i = 0; i < count; ++i) {
      if (!(std::abs(number_at(golden, first + i) - stretch.values[i]) <= stretch.allowed[i])) return false;
    }
    return true;
  };
  if (is_at(stretch.first)) return stretch.first;
  // The more places are tried, the more it takes to rule out chance.
  const double spare = surprise_of(stretch) - kBitsOfSurprise;
  for (const int64_t step : {length, int64_t{1}}) {
    if (spare < std::log2(static_cast<double>(golden.count()) / static_cast<double>(step))) break;
    for (int64_t first = stretch.first % step; first < golden.count(); first += step) {
      if (is_at(first)) return first;
    }
  }
  return std::nullopt;
}

std::string stretch_name(const std::string& tensor, const Dims& shape, int64_t first, int64_t count) {
  if (shape.empty()) return tensor;
  std::vector<trace::Interval> box;
  for (const int64_t index : unravel(first, shape)) box.push_back({index, 1});
  box[row_axis(shape)].extent = count;
  return tensor + trace::describe_box(box);
}

}  // namespace flowverify::compare
