#include "verify/explore/goals.h"

namespace flowverify::verify {

void Goals::add(const Trial& trial, const interp::Distances::List& distances) {
  const bool is_first = goals_.empty();
  const auto shared = std::make_shared<const Trial>(trial);
  for (const auto& [goal, distance] : distances) {
    Progress& progress = goals_.try_emplace(goal, Progress{shared, distance, !is_first}).first->second;
    progress.moves = progress.moves || distance != progress.distance;
    if (distance < progress.distance) progress = {shared, distance, true};
  }
}

std::optional<Goals::Lead> Goals::next() {
  // Most goals cannot be reached: an index of a sound kernel stops one short of its bound, and an id is never
  // below 0. So those that lead to new code get the most tries.
  constexpr int64_t kTriesOfBranch = 8;
  Progress* best = nullptr;
  std::pair<int64_t, uint64_t> least;
  for (auto& [goal, progress] : goals_) {
    if (!progress.moves || progress.distance == 0) continue;
    const std::pair cost((progress.tries + 1) * (goal.is_outcome ? 1 : kTriesOfBranch), progress.distance);
    if (best != nullptr && cost >= least) continue;
    best = &progress;
    least = cost;
  }
  if (best == nullptr) return std::nullopt;
  ++best->tries;
  return Lead{*best->nearest, best->distance};
}

}  // namespace flowverify::verify
