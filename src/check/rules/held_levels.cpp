#include "check/rules/held_levels.h"

#include <algorithm>
#include <set>
#include <utility>

namespace flowverify::check {

int64_t HeldLevels::without(const Counter* counter, std::span<const Node> held) {
  if (counter == nullptr) return 0;
  const std::vector<Change>& changes = changes_of(*counter);
  const auto follows_held = [&](Node node) {
    return std::ranges::any_of(held, [&](Node one) { return order_.happens_before(one, node); });
  };
  // What came first in the run follows none of them.
  size_t at = std::ranges::lower_bound(changes, std::ranges::min(held), {},
                                       [](const Change& change) { return change.use->node; }) -
              changes.begin();
  int64_t level = at == 0 ? counter->initial : changes[at - 1].use->level;
  std::set<size_t> held_lanes;
  for (size_t undecided = changes.size() - at; undecided > 0; ++at) {
    const auto [use, lane, rest] = changes[at];
    if (held_lanes.contains(lane)) continue;
    --undecided;
    if (!follows_held(use->node)) {
      level = use->applied_to(level);
    } else if (rest > 0 && std::ranges::any_of(order_.starts_after(use->node), follows_held)) {
      held_lanes.insert(lane);
      undecided -= rest;
    }
  }
  return level;
}

const std::vector<HeldLevels::Change>& HeldLevels::changes_of(const Counter& counter) {
  const auto [known, fresh] = changes_.try_emplace(&counter);
  std::vector<Change>& changes = known->second;
  if (!fresh) return changes;
  for (const Use* use : counter.changes()) changes.push_back({use, changes.size()});
  std::map<std::pair<int32_t, trace::AgentId>, const Change*> next_by_agent;
  for (size_t at = changes.size(); at-- > 0;) {
    Change& change = changes[at];
    const Node node = change.use->node;
    const Change* const next =
        std::exchange(next_by_agent[{change.use->rank, order_.graph().event(node).agent}], &change);
    const auto is_before_next = [&](Node start) {
      return std::ranges::any_of(order_.starts_after(next->use->node),
                                 [&](Node later) { return order_.has_short_path(start, later); });
    };
    if (next != nullptr && std::ranges::all_of(order_.starts_after(node), is_before_next))
      change = {change.use, next->lane, next->rest + 1};
  }
  return changes;
}

}  // namespace flowverify::check
