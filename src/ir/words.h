#pragma once

// What statements on counters have in common: how they compare, and how much they order.

#include <array>
#include <cstdint>
#include <string_view>

namespace flowverify::ir {

enum class Comparison : uint8_t { kAtLeast, kEqual, kNotEqual, kAtMost, kAbove, kBelow };

// In the order of Comparison.
inline constexpr std::array<std::string_view, 6> kComparisonSymbols{">=", "==", "!=", "<=", ">", "<"};

inline std::string_view symbol_of(Comparison comparison) {
  return kComparisonSymbols[static_cast<size_t>(comparison)];
}

inline bool holds(int64_t left, Comparison comparison, int64_t right) {
  switch (comparison) {
    case Comparison::kAtLeast: return left >= right;
    case Comparison::kEqual: return left == right;
    case Comparison::kNotEqual: return left != right;
    case Comparison::kAtMost: return left <= right;
    case Comparison::kAbove: return left > right;
    case Comparison::kBelow: return left < right;
  }
  return false;
}

// The order and scope of an operation on a counter. One that neither acquires nor releases is relaxed.
// `acquires` means nothing to an operation that does not read, nor `releases` to one that does not write.
struct Ordering {
  bool acquires = true;
  bool releases = true;
  bool system = true;  // else its scope is its own rank's device
  bool operator==(const Ordering&) const = default;
};

}  // namespace flowverify::ir
