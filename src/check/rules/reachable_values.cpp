#include "check/rules/reachable_values.h"

#include <algorithm>
#include <numeric>

namespace flowverify::check {
namespace {

constexpr int64_t kLookSteps = 1024;
// Changes that run beside a read come in crowds, so after a few, the rest get only a glance.
constexpr int kFailuresBeforeGlancing = 3;
constexpr int64_t kGlanceSteps = 4;

}  // namespace

ReachableValues::ReachableValues(Orders& orders, const Counter& counter)
    : orders_(orders), counter_(counter), sides_(counter.epochs.size()) {
  for (size_t at = 0; at < sides_.size(); ++at) {
    const Epoch& epoch = counter.epochs[at];
    for (const Use& use : epoch.uses) {
      if (!use.changes()) continue;
      Side& side = sides_[at][!epoch.sets && use.value < 0 ? 1 : 0];
      side.changes.push_back(&use);
      side.sums.push_back(side.sums.back() + (epoch.sets ? 1 : std::abs(use.value)));
    }
    for (Side& side : sides_[at]) {
      side.batches.resize(side.changes.size());
      if (!epoch.sets && side.changes.size() > 1) cut_into_batches(side);
    }
  }
}

void ReachableValues::cut_into_batches(Side& side) {
  Order& order = orders_.weak();
  const auto is_unordered = [&](const Use* a, const Use* b) {
    return !order.is_quick_to_prove(a->node, b->node, kLookSteps);
  };
  if (std::ranges::adjacent_find(side.changes, is_unordered) == side.changes.end()) {
    std::iota(side.batches.begin(), side.batches.end(), 0);
    return;
  }
  const int32_t quorum = order.quorums().quorum_of(side.changes.front()->node);
  if (quorum == ir::kNone || order.quorums().all()[quorum].needs_counting()) return;
  // No signal of a later batch can help to open a gate of a quorum that comes in turn.
  for (const Quorum::Gate& gate : order.quorums().all()[quorum].gates) {
    if (gate.arrived < std::ssize(side.batches)) side.batches[gate.arrived] = gate.arrived;
  }
  for (size_t i = 1; i < side.batches.size(); ++i)
    side.batches[i] = std::max(side.batches[i], side.batches[i - 1]);
}

// A read that also changes the counter gets the latest value, so the weak order is enough for it, unless the
// earlier change is a store.
bool ReachableValues::is_earlier(const Use& change, const Use& read, std::optional<int64_t> steps) {
  const bool gets_latest = read.source->adds() && read.source->value != 0;
  const bool is_weak = gets_latest && !change.is_store();
  if (steps) {
    const auto is_before_start = [&](Order& order) {
      return std::ranges::any_of(order.starts_after(read.node), [&](Node start) {
        return order.is_quick_to_prove(change.node, start, *steps);
      });
    };
    return is_before_start(orders_.weak()) && (is_weak || is_before_start(orders_.strong()));
  }
  return is_weak ? orders_.is_weakly_before_start(change.node, read.node)
                 : orders_.is_surely_visible_at_start(change.node, read.node);
}

ReachableValues::Bounds ReachableValues::bounds_of(const Side& side, const Use& read, int32_t known,
                                                   bool is_tested, bool gives_up) {
  const auto count_below = [&](int32_t version) {
    return static_cast<int32_t>(std::ranges::lower_bound(side.changes, version, {}, &Use::version) -
                                side.changes.begin());
  };
  const auto size_of = [&](int32_t i) { return side.sums[i + 1] - side.sums[i]; };
  int32_t all_earlier = count_below(known);
  if (!is_tested)
    return {.landed = {side.sums[all_earlier], side.sums.back()}, .has_earlier = all_earlier > 0};

  int failures = 0;
  const auto steps = [&] {
    return gives_up ? std::optional(failures < kFailuresBeforeGlancing ? kLookSteps : kGlanceSteps)
                    : std::nullopt;
  };
  Bounds bounds;
  const int32_t landed_in_run = count_below(read.version);
  for (int32_t i = landed_in_run - 1; i >= all_earlier; --i) {
    if (!is_earlier(*side.changes[i], read, steps())) {
      ++failures;
      ++bounds.open[size_of(i)];
      continue;
    }
    bounds.landed.least += size_of(i);
    all_earlier = std::max(all_earlier, side.batches[i]);
  }
  bounds.landed.least += side.sums[all_earlier];
  bounds.has_earlier = bounds.landed.least > 0;

  bounds.landed.most = side.sums[landed_in_run];
  for (int32_t i = landed_in_run; i < std::ssize(side.changes); ++i) {
    if (bounds.has_later && side.batches[i] == i) break;
    const Node change = side.changes[i]->node;
    const std::optional<int64_t> most = steps();
    const bool is_later = most ? orders_.weak().is_quick_to_prove(read.node, change, *most)
                               : orders_.weak().happens_before(read.node, change);
    failures += is_later ? 0 : 1;
    bounds.has_later |= is_later;
    if (is_later) continue;
    bounds.landed.most += size_of(i);
    ++bounds.open[size_of(i)];
  }
  return bounds;
}

std::vector<ReachableEpoch> ReachableValues::of(const Use& read, int32_t known, Savings savings) {
  std::vector<ReachableEpoch> found;
  // Says whether the epochs before this one, and those after it, are out of reach.
  const auto visit = [&](int32_t at) {
    const Epoch& epoch = counter_.epochs[at];
    const Bounds up =
        bounds_of(sides_[at][0], read, known, epoch.sets || savings.ignored_sign <= 0, savings.gives_up);
    const Bounds down = bounds_of(sides_[at][1], read, known, savings.ignored_sign >= 0, savings.gives_up);
    if (!epoch.sets) {
      found.push_back({at, up.landed, down.landed, epoch.base + up.landed.least - down.landed.most,
                       epoch.base + up.landed.most - down.landed.least, up.open});
      for (const auto& [size, count] : down.open) found.back().open[size] += count;
    } else if (at == 0 || up.landed.most > 0) {
      found.push_back({.epoch = at, .lowest = epoch.top, .highest = epoch.top});
    }
    return std::pair(up.has_earlier || down.has_earlier, up.has_later || down.has_later);
  };
  const auto own = static_cast<int32_t>(
      std::ranges::lower_bound(counter_.epochs.subspan(1), read.version, {}, &Epoch::version) -
      counter_.epochs.begin() - 1);
  auto [is_first, is_last] = visit(own);
  for (int32_t at = own - 1; at >= 0 && !is_first; --at) is_first = visit(at).first;
  for (int32_t at = own + 1; at < std::ssize(sides_) && !is_last; ++at) is_last = visit(at).second;
  return found;
}

}  // namespace flowverify::check
