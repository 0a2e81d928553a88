#pragma once

// Reads a dense tensor of any type as doubles, a piece at a time.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "kernels/cast.h"
#include "tensor/view.h"

namespace flowverify::compare {

// This many doubles stay in the first-level cache.
inline constexpr int64_t kChunk = 1024;
using Chunk = std::array<double, kChunk>;

inline std::byte* address_of(const View& view, int64_t index) {
  return view.data + index * size_of(view.type);
}

inline double double_at(const View& view, int64_t index) {
  return load_double(address_of(view, index), view.type);
}

// The length of a row. A tensor with no dimensions is one row of one element.
inline int64_t columns_of(const View& view) { return view.shape.empty() ? 1 : view.shape.back(); }

// The elements from `first` on, as many as there are up to `most`.
inline std::span<const double> widen(const View& view, int64_t first, Chunk& chunk, int64_t most = kChunk) {
  const int64_t count = std::min(most, view.count() - first);
  kernels::cast(dense_view(address_of(view, first), view.type, {count}),
                dense_view(reinterpret_cast<std::byte*>(chunk.data()), DType::kF64, {count}));
  return std::span(chunk).first(count);
}

// Calls `visit(index, got, want)` for each pair in order, for as long as it gives true.
template <class Visit>
bool all_pairs(const View& got, const View& want, Visit visit) {
  Chunk got_chunk, want_chunk;
  for (int64_t first = 0; first < got.count(); first += kChunk) {
    const auto ours = widen(got, first, got_chunk);
    const auto theirs = widen(want, first, want_chunk);
    for (int64_t i = 0; i < std::ssize(ours); ++i) {
      if (!visit(first + i, ours[i], theirs[i])) return false;
    }
  }
  return true;
}

}  // namespace flowverify::compare
