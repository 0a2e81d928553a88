#pragma once

// Collects what one share finds, so that a cause is put into words once however often it repeats.

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "check/analysis.h"
#include "check/explain/explanation.h"

namespace flowverify::check {

using RankPair = std::pair<int32_t, int32_t>;

// One number for a source line, and for the calls that led there if they were inlined.
inline int64_t line_key(ir::Location where) {
  constexpr int kLineBits = 26;
  constexpr int kFileBits = 15;
  return (int64_t{where.caller + 1} << kFileBits ^ where.file) << kLineBits ^ where.line;
}

class Causes {
 public:
  // For a caller that asks only whether there is any, the first occurrence throws a `Found`.
  enum class Wanted : uint8_t { kAll, kWhetherAny };
  struct Found {};
  explicit Causes(Wanted wanted = Wanted::kAll) : wanted_(wanted) {}

  // Notes one occurrence of a cause, which is identified by its kind and the `lines` at fault. `owner` is the
  // rank that has the memory or the counter, and calls must come in rising order of it.
  //
  // `describe` gives a Finding or an Explanation. It is called only if this occurrence is the best example so
  // far. One between two ranks is better than one within a rank, and after that the lowest owner is best.
  template <class Describe>
  Cause& add(FindingKind kind, std::vector<int64_t> lines, int32_t owner, RankPair ranks,
             const Describe& describe) {
    if (wanted_ == Wanted::kWhetherAny) throw Found{};
    lines.insert(lines.begin(), static_cast<int64_t>(kind));
    const auto [known, fresh] = positions_.try_emplace(lines, found_.size());
    Cause& cause = fresh ? found_.emplace_back(Cause{.key = std::move(lines)}) : found_[known->second];
    const int32_t preference = ranks.first == ranks.second ? INT32_MAX / 2 + owner : owner;
    if (fresh || preference < cause.preference) {
      cause.preference = preference;
      Explanation explanation{describe()};
      cause.example = std::move(explanation.finding);
      cause.remedies = std::move(explanation.remedies);
      cause.example.kind = kind;
    }
    if (repeats_.emplace(known->second, ranks).second) cause.ranks.push_back(ranks);
    return cause;
  }

  Partial take() { return std::move(found_); }

 private:
  Wanted wanted_;
  std::map<std::vector<int64_t>, size_t> positions_;
  std::set<std::pair<size_t, RankPair>> repeats_;
  Partial found_;
};

}  // namespace flowverify::check
