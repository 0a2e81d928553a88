#include "check/rules/other_histories.h"

#include <algorithm>

namespace flowverify::check {
namespace {

using enum trace::CounterUse::Kind;

bool can_change(const trace::CounterUse& use) {
  return use.kind == kExchange || use.kind == kCompareExchange || use.leaves(0);
}

// The use of an event that stands for its change.
const Use& change_of(const Use& first) {
  return !first.changes() && first.source->changed() ? *(&first + 1) : first;
}

}  // namespace

OtherHistories::OtherHistories(Orders& orders, const Counter& counter)
    : orders_(orders), counter_(counter), changes_(counter.changes()) {}

// The weak order has each change of a contended counter follow the one before. So those before the use are a
// prefix of them, and those after it a suffix.
std::vector<OtherPlace> OtherHistories::places_for(const Use& use) {
  const auto count_while = [&](const auto& test) {
    return static_cast<int32_t>(std::ranges::partition_point(changes_, test) - changes_.begin());
  };
  const int32_t behind =
      count_while([&](const Use* change) { return orders_.is_weakly_before_start(change->node, use.node); });
  const int32_t newest =
      count_while([&](const Use* change) { return !orders_.weak().happens_before(use.node, change->node); });
  const int32_t oldest = use.source->reads() ? oldest_version(use, behind, false) : behind;
  const int32_t fenced = use.source->fence == ir::kNone ? 0 : count_while([&](const Use* change) {
    return orders_.weak().happens_before(change->node, orders_.graph().node({use.rank, use.source->fence}));
  });
  const bool is_own = use.source->counter() == counter_.id();

  if (can_change(*use.source) && fenced < behind && oldest_version(use, behind, true) < behind) {
    if (use.satisfied_by(level_at(behind - 1)) && use.source->leaves(level_at(behind - 1)))
      test_change(use, behind - 1);
    if (!inversion_) inversion_ = Clash{Clash::Kind::kSignals, changes_[behind - 1], &use};
  }
  if (use.waits() && use.is_strict) test_wait(use, can_change(*use.source) ? behind : oldest, newest);

  std::vector<OtherPlace> places;
  for (int32_t version = oldest; version <= newest; ++version) {
    if (is_own && version == use.version) continue;
    const bool changes = use.source->leaves(level_at(version)).has_value();
    if (!use.satisfied_by(level_at(version))) {
      if (is_own && version == newest) places.push_back({.version = version, .misses = true});
    } else if (!changes || version >= std::max(behind, fenced)) {
      places.push_back({version, changes});
      if (changes) test_change(use, version);
    }
  }
  return places;
}

// A read cannot be older than a change or a read that it strongly follows. For a change, the weak order is
// enough, except from a store.
int32_t OtherHistories::oldest_version(const Use& use, int32_t weakly_behind, bool as_a_change) {
  const auto version_after = [](const Use& earlier) { return earlier.version + (earlier.changes() ? 1 : 0); };
  const auto end = std::ranges::upper_bound(counter_.uses, weakly_behind, {}, version_after);
  for (auto earlier = std::make_reverse_iterator(end); earlier != counter_.uses.rend(); ++earlier) {
    if (version_after(*earlier) == 0) break;
    const bool is_behind = as_a_change && !earlier->is_store()
                               ? orders_.is_weakly_before_start(earlier->node, use.node)
                               : orders_.is_visible_at_start(earlier->node, use.node);
    if (is_behind) return version_after(*earlier);
  }
  return 0;
}

// For a use that can change the counter in place of the change which followed `version`.
void OtherHistories::test_change(const Use& use, int32_t version) {
  if (clash_ || version == std::ssize(changes_) ||
      orders_.weak().happens_before(use.node, changes_[version]->node))
    return;
  const Use& other = *changes_[version];
  const Use& own = change_of(use);
  const bool is_strict = own.changes() && own.is_strict;
  const int64_t left = *use.source->leaves(level_at(version));
  const bool sets_blindly = own.is_store() || use.source->reset;
  const bool commute = (use.source->adds() && other.kind == Use::Kind::kAdd) ||
                       (sets_blindly && (other.is_store() || other.source->reset) && left == other.value);
  if (!commute && (is_strict || other.is_strict)) {
    clash_ = Clash{Clash::Kind::kSignals, &other, &own};
  } else if (is_strict && other.source->kind == kWait && !(&other - 1)->satisfied_by(left)) {
    clash_ = Clash{Clash::Kind::kOvertaken, &other - 1, &own};
  }
}

// No strict change that a wait can come on either side of may take away a value that satisfies it.
void OtherHistories::test_wait(const Use& wait, int32_t oldest, int32_t newest) {
  for (int32_t version = oldest; version < newest && !clash_; ++version) {
    const Use& change = *changes_[version];
    if (!change.is_strict || !wait.satisfied_by(level_at(version)) || wait.satisfied_by(change.level))
      continue;
    const bool is_stale = wait.source->counter() == counter_.id() && version < wait.version;
    clash_ = is_stale ? Clash{Clash::Kind::kStale, &change, &wait}
                      : Clash{Clash::Kind::kOvertaken, &wait, &change};
  }
}

}  // namespace flowverify::check
