#include "cases/random.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/split_mix.h"
#include "kernels/cast.h"

namespace flowverify::cases {
namespace {

double unit(uint64_t bits) { return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53; }

int64_t below(uint64_t bits, int64_t count) {
  return static_cast<int64_t>(unit(bits) * static_cast<double>(count));
}

// The sum of twelve uniform numbers has deviation 1, and needs no logarithm whose last bit could vary by
// host.
double standard_normal(uint64_t key, uint64_t index) {
  constexpr uint64_t kEvenQuarters = 0x0000FFFF0000FFFF;
  uint64_t halves = 0;
  for (uint64_t i = 0; i < 3; ++i) {
    const uint64_t bits = split_mix(key, 3 * index + i);
    halves += (bits & kEvenQuarters) + (bits >> 16 & kEvenQuarters);
  }
  return static_cast<double>(static_cast<int64_t>((halves >> 32) + (halves & 0xFFFFFFFF) + 6)) * 0x1p-16 - 6;
}

// Casts `value(index)`, which is a float or a double and is asked for in order, to each element.
template <class Value>
void fill(const View& view, Value value) {
  using Wide = decltype(value(0));
  constexpr int64_t kBatch = 2048;
  std::array<Wide, kBatch> batch;
  const DType wide = sizeof(Wide) == sizeof(float) ? DType::kF32 : DType::kF64;
  const int64_t total = view.count();
  for (int64_t first = 0; first < total; first += kBatch) {
    const int64_t count = std::min(kBatch, total - first);
    for (int64_t i = 0; i < count; ++i) batch[i] = value(first + i);
    kernels::cast(dense_view(reinterpret_cast<std::byte*>(batch.data()), wide, {count}),
                  dense_view(view.data + first * size_of(view.type), view.type, {count}),
                  {.rounding = Rounding::kRint, .saturate = true});
  }
}

// Each row is the start of a Fisher-Yates shuffle that stores only the places it has changed.
void fill_distinct(const View& view, double low, int64_t choices, uint64_t key) {
  const int64_t length = view.shape.empty() ? 1 : view.shape.back();
  std::unordered_map<int64_t, int64_t> moved;
  fill(view, [&](int64_t index) {
    const int64_t column = index % length;
    if (column == 0) moved.clear();
    const int64_t other = column + below(split_mix(key, index), choices - column);
    const int64_t displaced = moved.try_emplace(column, column).first->second;
    return low + static_cast<double>(std::exchange(moved.try_emplace(other, other).first->second, displaced));
  });
}

}  // namespace

bool draws_whole_numbers(const Distribution& distribution, DType type) {
  using Kind = Distribution::Kind;
  return distribution.kind == Kind::kIntegers || distribution.kind == Kind::kDistinct ||
         (distribution.kind == Kind::kUniform && !is_float(type));
}

Distribution default_distribution(DType type) {
  if (type == DType::kE8M0) return {.a = 0.25, .b = 4};
  if (is_float(type)) return {.a = -1, .b = 1};
  // Narrow integers hold quantised data, in which every bit matters. Wider ones are often counts or indices.
  if (size_of(type) == 1) return {.a = lowest_value(type), .b = largest_value(type) + 1};
  return {.a = 0, .b = 100};
}

std::optional<std::string> objection_to(const Distribution& distribution, DType type, const Dims& shape) {
  const auto [kind, a, b] = distribution;
  if (!std::isfinite(a) || !std::isfinite(b)) return "its distribution needs finite numbers";
  if (kind == Distribution::Kind::kNormal) {
    return b < 0 ? std::optional("its deviation is negative") : std::nullopt;
  }
  const bool whole = draws_whole_numbers(distribution, type);
  const double low = whole ? std::ceil(a) : a;
  const double high = kind == Distribution::Kind::kConstant ? a : whole ? std::ceil(b) - 1 : b;
  if (high < low) return fmt::format("no value is at least {} and below {}", a, b);
  if (low < lowest_value(type) || high > largest_value(type)) {
    return fmt::format("{} cannot hold {}", name_of(type), high > largest_value(type) ? high : low);
  }
  if (whole && high - low >= 0x1p53) return "its range holds more than 2^53 whole numbers";
  if (kind == Distribution::Kind::kDistinct && !shape.empty() &&
      high - low + 1 < static_cast<double>(shape.back())) {
    return fmt::format("a row of {} cannot be distinct with only {} values", shape.back(), high - low + 1);
  }
  return std::nullopt;
}

uint64_t random_key(uint64_t seed, std::string_view argument, int rank, int launch) {
  uint64_t key = split_mix(seed, 0);
  for (const unsigned char letter : argument) key = split_mix(key, letter);
  return split_mix(split_mix(key, rank), launch);
}

Tensor random_tensor(DType type, const Dims& shape, const Distribution& distribution, uint64_t key) {
  Tensor tensor = uninitialized_tensor(type, shape);
  const double a = distribution.a;
  const double b = distribution.b;
  if (draws_whole_numbers(distribution, type)) {
    const double low = std::ceil(a);
    const auto choices = static_cast<int64_t>(std::ceil(b) - low);
    if (distribution.kind == Distribution::Kind::kDistinct) {
      fill_distinct(tensor.view, low, choices, key);
    } else {
      fill(tensor.view,
           [=](int64_t i) { return low + static_cast<double>(below(split_mix(key, i), choices)); });
    }
  } else if (distribution.kind == Distribution::Kind::kConstant) {
    fill(tensor.view, [=](int64_t) { return a; });
  } else if (distribution.kind == Distribution::Kind::kNormal) {
    fill(tensor.view, [=](int64_t i) { return a + b * standard_normal(key, i); });
  } else if (type == DType::kF64) {
    fill(tensor.view, [=](int64_t i) { return a + (b - a) * unit(split_mix(key, i)); });
  } else {
    fill(tensor.view, [=](int64_t i) { return static_cast<float>(a + (b - a) * unit(split_mix(key, i))); });
  }
  return tensor;
}

}  // namespace flowverify::cases
