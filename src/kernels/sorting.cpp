#include "kernels/sorting.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "kernels/elementwise.h"
#include "kernels/lanes.h"

namespace flowverify::kernels {
namespace {

constexpr uint64_t kTopBit = uint64_t{1} << 63;
constexpr uint64_t kLastKey = ~uint64_t{0};

uint64_t ascending_float_key(uint64_t bits) {
  if (bits == kTopBit) return kTopBit;
  return (bits & kTopBit) != 0 ? ~bits : bits | kTopBit;
}

// Unsigned numbers, of which the smallest stands for the element that comes first.
Lanes sort_keys(const View& in, int axis, Direction direction, bool nan_first) {
  const bool floats = is_float(in.type);
  Lanes keys(in, axis, floats ? DType::kF64 : is_signed(in.type) ? DType::kI64 : DType::kU64);
  const uint64_t flip = direction == Direction::kDescending ? kLastKey : 0;
  const uint64_t sign = is_signed(in.type) ? kTopBit : 0;
  for (uint64_t& key : std::span(keys.lane<uint64_t>(0), in.count())) {
    if (!floats) {
      key ^= sign ^ flip;
    } else if (std::isnan(std::bit_cast<double>(key))) {
      key = nan_first ? 0 : kLastKey;
    } else {
      key = ascending_float_key(key) ^ flip;
    }
  }
  return keys;
}

}  // namespace

void argsort(const View& in, int axis, Direction direction, int64_t run, const View& out) {
  const Lanes keys = sort_keys(in, axis, direction, direction == Direction::kDescending);
  const Lanes positions(out.shape, axis, DType::kI64);
  const int64_t length = keys.length();
  const int64_t wanted = positions.length();
  if (run == 0) run = length;

  std::vector<std::pair<uint64_t, int64_t>> entries(positions.count() == 0 ? 0 : length);
  for (int64_t lane = 0; lane < positions.count(); ++lane) {
    for (int64_t i = 0; i < length; ++i) entries[i] = {keys.lane<uint64_t>(lane)[i], i};
    for (int64_t start = 0; start < wanted; start += run) {
      const auto first = entries.begin() + start;
      const auto kept = entries.begin() + std::min(start + run, wanted);
      std::nth_element(first, kept, entries.begin() + std::min(start + run, length));
      std::sort(first, kept);
    }
    for (int64_t i = 0; i < wanted; ++i) positions.lane<int64_t>(lane)[i] = entries[i].second;
  }
  positions.cast_to(out);
}

void arg_first(const View& in, int axis, Direction direction, const View& out) {
  if (in.shape[axis] == 0) return fill_int(out, 0);
  const Lanes keys = sort_keys(in, axis, direction, true);
  const Lanes positions(out.shape, axis, DType::kI64);
  for (int64_t lane = 0; lane < keys.count(); ++lane) {
    const uint64_t* first = keys.lane<uint64_t>(lane);
    *positions.lane<int64_t>(lane) = std::min_element(first, first + keys.length()) - first;
  }
  positions.cast_to(out);
}

}  // namespace flowverify::kernels
