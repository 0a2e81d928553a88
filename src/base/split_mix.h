#pragma once

#include <cstdint>

namespace flowverify {

// The number at `index` in the SplitMix64 sequence that starts at `key`. Each bit of either moves about half
// the bits of the result. Seeded inputs are made from it, so it must never change.
constexpr uint64_t split_mix(uint64_t key, uint64_t index) {
  uint64_t bits = key + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

}  // namespace flowverify
