#include "check/racing_lines.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace flowverify::check {

// A pair of lines often repeats on many ranks in a row, and one of those is enough.
void Races::add(const RacingPair& pair) {
  const auto is_repeat_of = [&](const RacingPair& last) {
    return last.buffer == pair.buffer && last.kinds == pair.kinds && last.lines() == pair.lines();
  };
  if (pairs.empty() || !is_repeat_of(pairs.back())) return pairs.push_back(pair);
  RacingPair& last = pairs.back();
  if (std::pair(pair.sides[0].rank, pair.sides[1].rank) < std::pair(last.sides[0].rank, last.sides[1].rank)) {
    for (size_t i = 0; i < pair.sides.size(); ++i) last.sides[i].rank = pair.sides[i].rank;
  }
  for (size_t i = 0; i < pair.sides.size(); ++i) last.sides[i].races_widely |= pair.sides[i].races_widely;
}

void Races::add(const Races& other) {
  for (const RacingPair& pair : other.pairs) add(pair);
}

void Races::sort() {
  Races all{std::exchange(pairs, {})};
  std::sort(all.pairs.begin(), all.pairs.end(), [](const RacingPair& a, const RacingPair& b) {
    return std::tuple(a.lines(), a.buffer, a.kinds) < std::tuple(b.lines(), b.buffer, b.kinds);
  });
  add(all);
}

bool Races::has_several_pairs() const {
  return std::ranges::any_of(pairs, [&](const RacingPair& pair) { return pair.lines() != pairs[0].lines(); });
}

void RaceSet::add(const Races& races) {
  for (const RacingPair& pair : races.pairs) {
    if (pair.sides[0].races_widely == 0 && pair.sides[1].races_widely == 0) pairs_.insert(pair.lines());
    for (const RacingPair::Side& side : pair.sides) {
      lines_.insert(side.line);
      if (side.races_widely != 0) wide_.insert(side.line);
    }
  }
}

bool RaceSet::may_have(const RacingPair& pair) const {
  const auto [first, second] = pair.lines();
  return wide_.contains(first) || wide_.contains(second) || pairs_.contains({first, second});
}

bool RaceSet::has_all(const Races& races) const {
  return std::ranges::all_of(races.pairs, [&](const RacingPair& pair) {
    return may_have(pair) && lines_.contains(pair.sides[0].line) && lines_.contains(pair.sides[1].line);
  });
}

bool RaceSet::may_share_one_with(const Races& races) const {
  const auto hides_pairs = [&](const RacingPair::Side& side) {
    return side.races_widely != 0 && lines_.contains(side.line);
  };
  return std::ranges::any_of(races.pairs, [&](const RacingPair& pair) {
    return may_have(pair) || std::ranges::any_of(pair.sides, hides_pairs);
  });
}

}  // namespace flowverify::check
