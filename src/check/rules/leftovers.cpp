#include "check/rules/leftovers.h"

#include <algorithm>
#include <map>

#include "check/explain/counter_message.h"

namespace flowverify::check {
namespace {

// What the uses of a counter come to, since a set last lowered it.
struct Balance {
  const Use* last_signal = nullptr;
  const Use* highest_wait = nullptr;
  int64_t level = 0;

  // Returns whether the use lowers the counter by setting it.
  bool add(const Use& use) {
    const bool wipes = use.kind == Use::Kind::kSet && use.value < level;
    if (wipes) *this = {};
    if (use.changes()) level = use.applied_to(level);
    if (use.source->take) {
      highest_wait = nullptr;
    } else if (use.changes()) {
      last_signal = &use;
    } else if (use.value > 0 && (highest_wait == nullptr || use.value >= highest_wait->value)) {
      highest_wait = &use;
    }
    return wipes;
  }

  int64_t surplus() const { return level - (highest_wait == nullptr ? 0 : highest_wait->value); }
};

// Atomics, and waits that look at the value, keep a counter as state. It is not meant to end at any one
// level.
bool only_counts_signals(const Use& use) {
  if (use.changes()) return use.source->take || (use.is_strict && use.value >= 0);
  return use.is_strict && use.is_alike_for_all() && use.waits_plainly();
}

// Whether the surplus is credit, which the next launch would use or wipe. That shows in the run if the launch
// before the last left a surplus too, and the last one wiped it, or used it and left no more.
bool is_credit(const Describer& describer, const Counter& counter, int64_t surplus) {
  std::multimap<int64_t, const Use*> by_launch;
  for (const Use& use : counter.uses) by_launch.emplace(describer.launch_of(use.ref()), &use);
  const auto last_launch = by_launch.lower_bound(by_launch.rbegin()->first);
  Balance balance;
  for (auto at = by_launch.begin(); at != last_launch; ++at) balance.add(*at->second);
  const int64_t carried = balance.surplus();
  if (carried <= 0) return false;
  const bool is_wiped =
      std::any_of(last_launch, by_launch.end(), [&](const auto& use) { return balance.add(*use.second); });
  return is_wiped || surplus <= carried;
}

}  // namespace

void report_leftover(const Describer& describer, const Counter& counter, Causes& causes) {
  if (counter.level() == 0 || counter.memory.buffer == trace::kBarrierBuffer) return;
  Balance balance;
  for (const Use& use : counter.uses) balance.add(use);
  // A kernel that owns its counters may count on from launch to launch. Pooled ones pass to another owner.
  if (!describer.program().buffers[counter.memory.buffer].pooled &&
      (balance.surplus() <= 0 || !std::ranges::all_of(counter.uses, only_counts_signals) ||
       is_credit(describer, counter, balance.surplus())))
    return;
  const int32_t owner = counter.memory.owner;
  causes.add(FindingKind::kLeftoverSignal, {line_key(describer.where(balance.last_signal->ref()))}, owner,
             {owner, ir::kNone}, [&] {
               return explain_leftover(describer, counter, *balance.last_signal, balance.highest_wait);
             });
}

}  // namespace flowverify::check
