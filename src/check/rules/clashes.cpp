#include "check/rules/clashes.h"

#include <algorithm>
#include <utility>

#include "check/order/follows_all.h"

namespace flowverify::check {
namespace {

using Uses = std::vector<const Use*>;

Uses signals_in(std::span<const Use> uses) {
  Uses signals;
  for (const Use& use : uses) {
    if (use.changes()) signals.push_back(&use);
  }
  return signals;
}

bool may_satisfy(const Epoch& epoch, const Use& wait) {
  if (epoch.sets || wait.waits_for(ir::Comparison::kAtLeast)) return wait.satisfied_by(epoch.top);
  return epoch.base < wait.value && wait.value <= epoch.top;
}

class ClashSearch {
 public:
  ClashSearch(Order& order, const Counter& counter) : order_(order), counter_(counter) {}

  std::optional<Clash> run() {
    for (const Epoch& epoch : counter_.epochs) {
      if (auto clash = enter(epoch)) return clash;
      for (const Use& use : epoch.uses) {
        if (use.kind == Use::Kind::kLoad) continue;
        if (auto clash = use.waits() ? pass_wait(use) : pass_signal(use)) return clash;
      }
    }
    for (const Use& use : counter_.unfinished) {
      if (!is_stuck(order_.graph(), counter_, use)) continue;
      if (auto clash = why_stuck(use)) return clash;
    }
    return std::nullopt;
  }

 private:
  // `proof` is for these `earlier` uses. It is made when first needed, and only if they are many.
  std::optional<Clash> unordered(Clash::Kind kind, const Uses& earlier, std::optional<FollowsAll>& proof,
                                 const Use& later) {
    constexpr size_t kFewUses = 2;
    if (!proof && earlier.size() > kFewUses) {
      std::vector<Node> nodes;
      for (const Use* use : earlier) nodes.push_back(use->node);
      proof.emplace(std::move(nodes), order_);
    }
    if (proof && proof->holds_for(later.node)) return std::nullopt;
    const auto found = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Use* use) {
      return !order_.happens_before(use->node, later.node);
    });
    if (found == earlier.rend()) return std::nullopt;
    return Clash{kind, *found, &later};
  }

  // An epoch's signals must follow those of the one before, and every wait whose value they take away.
  std::optional<Clash> enter(const Epoch& epoch) {
    if (counter_.epochs.size() == 1) return std::nullopt;
    Uses ended;
    if (epoch.sets && epoch.top != epoch.base) {
      ended = std::exchange(exact_, {});
      after_exact_.reset();
    }
    if (epoch.top < epoch.base) {
      const auto lasts = [&](const Use* wait) { return wait->satisfied_by(epoch.top); };
      const auto rest = std::stable_partition(at_least_.begin(), at_least_.end(), lasts);
      ended.insert(ended.end(), rest, at_least_.end());
      at_least_.erase(rest, at_least_.end());
    }
    const Uses previous = std::exchange(signals_, signals_in(epoch.uses));
    std::optional<FollowsAll> after_ended;
    std::optional<FollowsAll> after_previous;
    for (const Use* signal : signals_) {
      if (auto clash = unordered(Clash::Kind::kOvertaken, ended, after_ended, *signal)) return clash;
      if (auto clash = unordered(Clash::Kind::kSignals, previous, after_previous, *signal)) return clash;
    }
    return std::nullopt;
  }

  std::optional<Clash> pass_signal(const Use& signal) {
    if (signal.kind == Use::Kind::kSet) return std::nullopt;
    return unordered(Clash::Kind::kOvertaken, exact_, after_exact_, signal);
  }

  std::optional<Clash> pass_wait(const Use& wait) {
    if (wait.waits_for(ir::Comparison::kAtLeast)) {
      at_least_.push_back(&wait);
    } else {
      // The signal that took the counter on to this value has been shown to follow the earlier `==` waits,
      // and this wait follows that signal. So later signals need only be tested against this wait.
      if (!exact_.empty() && exact_.back()->value != wait.value) exact_.clear();
      exact_.push_back(&wait);
      after_exact_.reset();
    }
    return starts_too_early(wait, wait.opening);
  }

  std::optional<Clash> why_stuck(const Use& wait) {
    if (wait.waits_for(ir::Comparison::kEqual) && counter_.level() > wait.value && !counter_.uses.empty()) {
      const auto below = std::find_if(counter_.uses.rbegin(), counter_.uses.rend(),
                                      [&](const Use& use) { return use.level <= wait.value; });
      return Clash{Clash::Kind::kOvershot, &wait, &*below.base()};
    }
    return starts_too_early(wait, static_cast<int32_t>(counter_.epochs.size()));
  }

  // A wait must not start while an epoch before `opening` can still satisfy it.
  std::optional<Clash> starts_too_early(const Use& wait, int32_t opening) {
    std::optional<Clash> clash;
    for (int32_t stale = opening - 1; stale >= 0 && counter_.epochs[stale].peak >= wait.value; --stale) {
      if (!may_satisfy(counter_.epochs[stale], wait)) continue;
      const Uses removers = signals_in(counter_.epochs[stale + 1].uses);
      if (starts_after_one(wait, removers)) break;
      clash = starts_within(counter_.epochs[stale], wait, removers);
      if (clash->kind == Clash::Kind::kStale) break;
    }
    return clash;
  }

  Clash starts_within(const Epoch& epoch, const Use& wait, const Uses& removers) {
    if (wait.satisfied_by(epoch.top)) return Clash{Clash::Kind::kStale, removers.front(), &wait};

    // The wait's value lies inside the epoch, so only some of the epoch's adds can sum to it. If the run
    // passed through that value and the wait can start by then, the clash is certain. Otherwise another order
    // of the adds might still give the value, and that is not searched for.
    const auto equal = std::find_if(epoch.uses.begin(), epoch.uses.end(),
                                    [&](const Use& use) { return use.level == wait.value; });
    if (equal != epoch.uses.end()) {
      const Uses rest = signals_in({equal + 1, epoch.uses.end()});
      if (!starts_after_one(wait, rest)) return Clash{Clash::Kind::kStale, rest.front(), &wait};
    }
    return Clash{Clash::Kind::kUndecided, removers.front(), &wait};
  }

  // Whether, on every schedule, at least one of `signals` has landed before the wait starts.
  bool starts_after_one(const Use& wait, const Uses& signals) {
    std::vector<Node> held;
    for (const Use* signal : signals) held.push_back(signal->node);
    const EventGraph& graph = order_.graph();
    const auto after = graph.traces()[wait.rank].after(wait.source->event);
    return std::any_of(after.begin(), after.end(), [&](trace::EventId event) {
      return order_.one_happens_before(held, graph.node({wait.rank, event}));
    });
  }

  Order& order_;
  const Counter& counter_;
  Uses signals_;   // of the current epoch
  Uses at_least_;  // the `>=` waits whose condition still holds
  Uses exact_;     // the `==` waits for the latest value that any of them asked for
  std::optional<FollowsAll> after_exact_;
};

}  // namespace

bool is_a_fault(const Clash& clash) {
  return clash.kind != Clash::Kind::kUndecided && clash.first->is_strict && clash.second->is_strict;
}

std::optional<Clash> find_clash(Order& order, const Counter& counter) {
  if (!counter.is_plain || counter.is_contended) return std::nullopt;
  return ClashSearch(order, counter).run();
}

}  // namespace flowverify::check
