#include "check/rules/device_scope.h"

#include <algorithm>
#include <set>

#include "check/explain/release_message.h"

namespace flowverify::check {
namespace {

// The two must be ordered by something other than the later one reading the earlier.
bool are_ordered(Orders& orders, const Use& a, const Use& b) {
  const Use& earlier = a.node < b.node ? a : b;
  const Use& later = a.node < b.node ? b : a;
  return earlier.changes() ? orders.is_visible_at_start(earlier.node, later.node)
                           : orders.is_weakly_before_start(earlier.node, later.node);
}

void check_scopes_of(const Describer& describer, Orders& orders, const Counter& counter, Causes& causes) {
  const auto is_narrow = [](const Use& use) { return !use.source->ordering.system; };
  if (std::ranges::none_of(counter.uses, is_narrow) && std::ranges::none_of(counter.idle, is_narrow)) return;
  std::vector<Use> uses(counter.uses.begin(), counter.uses.end());
  uses.insert(uses.end(), counter.idle.begin(), counter.idle.end());
  if (std::ranges::all_of(uses, [&](const Use& use) { return use.rank == uses.front().rank; })) return;
  std::set<int64_t> reported;  // the lines of device scope
  for (const Use& narrow : uses) {
    if (!is_narrow(narrow)) continue;
    const int64_t line = line_key(describer.where(narrow.ref()));
    if (reported.contains(line)) continue;
    const auto other = std::ranges::find_if(uses, [&](const Use& use) {
      return use.rank != narrow.rank && (use.changes() || narrow.changes()) &&
             !are_ordered(orders, narrow, use);
    });
    if (other == uses.end()) continue;
    reported.insert(line);
    const auto [low, high] = std::minmax({line, line_key(describer.where(other->ref()))});
    causes.add(FindingKind::kRace, {low, high, ir::kNone}, counter.memory.owner, {narrow.rank, other->rank},
               [&] { return explain_narrow_scope(describer, counter, narrow, *other); });
  }
}

}  // namespace

void check_scopes(const Describer& describer, Orders& orders, Share share, Causes& causes) {
  for (const Counter& counter : orders.counters()) {
    if (share.has(counter.memory.owner)) check_scopes_of(describer, orders, counter, causes);
  }
}

}  // namespace flowverify::check
