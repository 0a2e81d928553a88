#include "check/order/openings.h"

#include <algorithm>

namespace flowverify::check {
namespace {

using enum ir::Comparison;

constexpr int64_t kMostValuesTried = 1 << 10;

// For a `>=` on a counter that only sets can lower, so that the levels rise within each generation.
int32_t first_epoch_at_least(std::span<const Epoch> epochs, int64_t value) {
  for (auto at = static_cast<int32_t>(epochs.size()) - 1;; --at) {
    const int32_t generation = epochs[at].generation;
    const auto reached = std::partition_point(epochs.begin() + generation, epochs.begin() + at,
                                              [&](const Epoch& epoch) { return epoch.top < value; });
    at = static_cast<int32_t>(reached - epochs.begin());
    if (at > generation || at == 0) return at;  // otherwise it held even before the counter was lowered
  }
}

// Whether the wait is for the epoch's positive adds, and not for its negative ones. If its test does not
// tell, it is most likely waiting for other agents.
bool waits_for_a_rise(const EventGraph& graph, const Epoch& epoch, const Use& wait) {
  if (wait.waits_for(kAtLeast) || wait.waits_for(kAtMost)) return wait.waits_for(kAtLeast);
  if (epoch.raised == 0 || epoch.raised == epoch.top - epoch.base) return epoch.raised > 0;
  for (size_t place = epoch.uses.size(); place-- > 0;) {
    const Use& use = epoch.uses[place];
    const bool is_own = use.rank == wait.rank && graph.event(use.node).agent == graph.event(wait.node).agent;
    if (use.changes() && !is_own) return use.value > 0;
  }
  return true;
}

// The adds that work against the wait are taken to have landed. The result is 0 if it then needs no other.
int64_t needed_of(const EventGraph& graph, const Epoch& epoch, const Use& wait) {
  const int64_t sign = waits_for_a_rise(graph, epoch, wait) ? 1 : -1;
  const int64_t helping = sign > 0 ? epoch.raised : epoch.raised - (epoch.top - epoch.base);
  const int64_t start = epoch.top - sign * helping;
  const int64_t to_bound = sign * (wait.value - start);
  if (wait.waits_for(kAtLeast) || wait.waits_for(kAtMost)) return sign * std::max<int64_t>(to_bound, 0);
  if (wait.waits_for(kNotEqual)) return to_bound >= 0 && to_bound < helping ? sign * (to_bound + 1) : 0;

  // It first leaves out whole adds, the latest first, and then what is left of one in the smallest steps.
  int64_t need = helping;
  for (size_t place = epoch.uses.size(); place-- > 0;) {
    const Use& use = epoch.uses[place];
    if (!use.changes() || sign * use.value < 0) continue;
    if (!wait.satisfied_by(start + sign * need - use.value)) break;
    need -= sign * use.value;
  }
  for (int64_t less = need, tried = 0; less > 0 && tried < kMostValuesTried; ++tried, less -= epoch.step) {
    if (!wait.satisfied_by(start + sign * (less - epoch.step))) return sign * less;
  }
  return sign * need;
}

}  // namespace

void find_opening(const EventGraph& graph, std::span<const Epoch> epochs, bool counter_is_plain, Use& wait) {
  if (counter_is_plain && wait.waits_for(kAtLeast)) {
    wait.opening = first_epoch_at_least(epochs, wait.value);
    wait.need = wait.value - epochs[wait.opening].base;
    return;
  }
  for (wait.opening = static_cast<int32_t>(epochs.size()) - 1; wait.opening > 0; --wait.opening) {
    const Epoch& epoch = epochs[wait.opening];
    wait.need = epoch.sets ? 0 : needed_of(graph, epoch, wait);
    if (wait.need != 0 || (epoch.sets && !wait.satisfied_by(epoch.base))) return;
    // The wait relies on the adds that work against it, which no gate can say. So the guess is that it needs
    // nothing at all.
    if (!wait.satisfied_by(epoch.base)) wait.opening = 1;
  }
}

}  // namespace flowverify::check
