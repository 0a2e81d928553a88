#include "check/race_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/sorted.h"

namespace flowverify::check {
namespace {

// Sets of positions that can be joined. Each is named by its lowest.
class JoinedSets {
 public:
  explicit JoinedSets(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  size_t name_of(size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(size_t a, size_t b) {
    const auto [low, high] = std::minmax({name_of(a), name_of(b)});
    parents_[high] = low;
  }
  void join(std::span<const size_t> members) {
    for (const size_t member : members) join(members.front(), member);
  }
  std::vector<std::vector<size_t>> all() {
    std::vector<std::vector<size_t>> sets(parents_.size());
    for (size_t member = 0; member < parents_.size(); ++member) sets[name_of(member)].push_back(member);
    std::erase_if(sets, [](const std::vector<size_t>& set) { return set.empty(); });
    return sets;
  }

 private:
  std::vector<size_t> parents_;
};

JoinedSets joined_by_lines(std::span<const Races> races) {
  JoinedSets sets(races.size());
  std::unordered_map<std::array<int32_t, 4>, size_t, HashOfBytes> first_users;
  for (size_t i = 0; i < races.size(); ++i) {
    for (const RacingPair& pair : races[i].pairs) {
      for (const RacingPair::Side& side : pair.sides)
        sets.join(i,
                  first_users.try_emplace({pair.buffer, side.line.caller, side.line.file, side.line.line}, i)
                      .first->second);
    }
  }
  return sets;
}

bool has_many_pairs(std::span<const Races> races, std::span<const size_t> members) {
  std::set<std::array<RacingLine, 2>> pairs;
  for (const size_t member : members) {
    for (const RacingPair& pair : races[member].pairs) {
      pairs.insert(pair.lines());
      if (pairs.size() > kMostPairsApart) return true;
    }
  }
  return false;
}

// "7-9, 12", for numbers in rising order. A long list gives only its ends.
std::string line_ranges(std::span<const int32_t> lines) {
  constexpr size_t kMostRanges = 6;
  std::vector<std::string> ranges;
  for (size_t first = 0, end = 1; first < lines.size(); first = end++) {
    while (end < lines.size() && lines[end] == lines[end - 1] + 1) ++end;
    ranges.push_back(end - first == 1 ? std::to_string(lines[first])
                                      : fmt::format("{}-{}", lines[first], lines[end - 1]));
  }
  if (ranges.size() > kMostRanges) {
    ranges.erase(ranges.begin() + kMostRanges - 2, ranges.end() - 1);
    ranges.insert(ranges.end() - 1, "...");
  }
  return fmt::format("{}", fmt::join(ranges, ", "));
}

}  // namespace

std::vector<std::vector<size_t>> group_races(std::span<const Races> races) {
  JoinedSets findings(races.size());
  std::map<std::set<std::pair<int32_t, int32_t>>, std::vector<size_t>> alike;  // by buffers and kinds
  for (const std::vector<size_t>& joined : joined_by_lines(races).all()) {
    std::set<std::pair<int32_t, int32_t>> kinds;
    for (const size_t member : joined) {
      for (const RacingPair& pair : races[member].pairs) kinds.emplace(pair.buffer, pair.kinds);
    }
    if (kinds.empty()) continue;
    const bool is_one = has_many_pairs(races, joined);
    if (is_one) findings.join(joined);
    std::vector<size_t>& same = alike[kinds];
    same.insert(same.end(), joined.begin(), is_one ? joined.begin() + 1 : joined.end());
  }
  for (const auto& [kinds, same] : alike) {
    if (same.size() > kMostPairsApart) findings.join(same);
  }
  return findings.all();
}

Partial fold_races(Partial causes) {
  std::vector<Races> races;
  races.reserve(causes.size());
  for (Cause& cause : causes) races.push_back(std::exchange(cause.races, {}));
  Partial folded;
  for (const std::vector<size_t>& group : group_races(races)) {
    const size_t best =
        *std::ranges::min_element(group, {}, [&](size_t member) { return causes[member].preference; });
    Cause& cause = folded.emplace_back(std::move(causes[best]));
    for (const size_t member : group) {
      cause.races.add(races[member]);
      if (member != best)
        cause.ranks.insert(cause.ranks.end(), causes[member].ranks.begin(), causes[member].ranks.end());
    }
    cause.races.sort();
    sort_without_repeats(cause.ranks);
  }
  return folded;
}

void note_further_lines(const Races& races, Finding& finding) {
  if (!races.has_several_pairs()) return;
  std::vector<RacingLine> lines;
  for (const RacingPair& pair : races.pairs)
    lines.insert(lines.end(), {pair.sides[0].line, pair.sides[1].line});
  sort_without_repeats(lines);
  std::vector<int32_t> numbers;
  numbers.reserve(lines.size());
  for (const RacingLine& line : lines) numbers.push_back(line.line);
  sort_without_repeats(numbers);
  const bool in_one_file = std::ranges::count(lines, lines[0].file, &RacingLine::file) == std::ssize(lines);
  const bool has_calls = std::ranges::count(lines, lines[0].caller, &RacingLine::caller) < std::ssize(lines);
  finding.notes.push_back(fmt::format("the same on {} lines in all{}{}", lines.size(),
                                      has_calls ? ", counting a line once for each call" : "",
                                      in_one_file ? ": " + line_ranges(numbers) : ""));
}

}  // namespace flowverify::check
