#pragma once

// The pairs of source lines that a race on data stands for.

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <unordered_set>
#include <vector>

#include "base/bytes.h"

namespace flowverify::check {

// Up to this many pairs of racing lines that belong together are each a finding. More are one.
inline constexpr size_t kMostPairsApart = 16;

// Hashes a key that has no padding. Unrolled code has too many lines for sorted maps to be quick.
struct HashOfBytes {
  template <class Key>
  size_t operator()(const Key& key) const {
    static_assert(std::has_unique_object_representations_v<Key>);
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(&key), sizeof key});
  }
};

// A line, by the parts of its ir::Location that tell causes apart.
struct RacingLine {
  int32_t caller = 0;
  int32_t file = 0;
  int32_t line = 0;
  auto operator<=>(const RacingLine&) const = default;
};

struct RacingPair {
  struct Side {
    RacingLine line;
    int32_t rank = 0;  // one on which it races
    // Not 0 if it races with more than kMostPairsApart lines. The search then leaves out its further pairs,
    // except with lines that are in no other. A pair is left out for no other reason.
    int32_t races_widely = 0;
    auto operator<=>(const Side&) const = default;
  };
  int32_t buffer = 0;
  int32_t kinds = 0;          // a number for the two modes of access
  std::array<Side, 2> sides;  // the lower line first

  std::array<RacingLine, 2> lines() const { return {sides[0].line, sides[1].line}; }
};

struct Races {
  std::vector<RacingPair> pairs;
  FLOWVERIFY_FIELDS(pairs)

  void add(const RacingPair& pair);
  void add(const Races& other);
  void sort();  // and drop the repeats
  bool has_several_pairs() const;
};

// Tells whether the races of one run are those of another, however each has grouped them and whichever pairs
// each has left out.
class RaceSet {
 public:
  void add(const Races& races);
  bool has_all(const Races& races) const;
  bool may_share_one_with(const Races& races) const;

 private:
  bool may_have(const RacingPair& pair) const;

  std::unordered_set<std::array<RacingLine, 2>, HashOfBytes> pairs_;  // but for those with a line in `wide_`
  std::unordered_set<RacingLine, HashOfBytes> lines_;
  std::unordered_set<RacingLine, HashOfBytes> wide_;
};

}  // namespace flowverify::check
