#include "check/rules/decisions.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "check/explain/choice_message.h"
#include "check/rules/held_levels.h"
#include "check/rules/other_histories.h"
#include "check/rules/waits.h"

namespace flowverify::check {
namespace {

// Past these, a search could not end within any budget that a user would wait for.
constexpr size_t kMostDecisions = 1024;
constexpr size_t kMostAlternatives = 4096;
constexpr ptrdiff_t kMostOtherPicks = 512;
constexpr size_t kAlternativesSampled = 256;  // of a run with too many decisions

bool is_first_of_event(const Use& use) { return !use.changes() || !use.source->reads(); }

class ChoiceFinder {
 public:
  ChoiceFinder(const Describer& describer, Orders& orders)
      : describer_(describer), orders_(orders), levels_(orders.weak()) {
    for (const Counter& counter : orders.counters()) {
      if (counter.is_contended) histories_.try_emplace(counter.id(), orders, counter);
      for (const Use& use : counter.uses) {
        if (!is_first_of_event(use)) continue;
        if (use.source->any) made_.push_back({&use, true});
        if (counter.is_contended) made_.push_back({&use, false});
      }
    }
    std::ranges::stable_sort(made_, {}, [](const Made& made) { return made.use->node; });
  }

  Choices find(Causes& causes) {
    for (const auto& [counter, history] : histories_) choices_.contended.push_back(counter);
    for (int32_t at = 0; at < std::ssize(made_); ++at) {
      const trace::CounterUse& source = *made_[at].use->source;
      choices_.decisions.push_back(
          {.turn = {source.counter(), source.name, made_[at].is_pick ? ir::kNone : made_[at].use->version},
           .ends_idle_iteration = source.ends_idle_iteration});
      if (choices_.alternatives.size() >
          (made_.size() > kMostDecisions ? kAlternativesSampled : kMostAlternatives))
        continue;
      made_[at].is_pick ? add_other_picks(at) : add_places(at, source.counter());
    }
    report_clashes(causes);
    report_slow_spins(causes);
    tell_story();
    if (choices_.alternatives.empty()) return std::move(choices_);
    const Use& first = *made_[choices_.alternatives.front().decision].use;
    choices_.first = fmt::format("{}, of {}", describer_.whose(first.ref()),
                                 describer_.counter(first.source->memory, first.source->index));
    find_contenders();
    const bool has_many_picks =
        std::ranges::count(choices_.alternatives, true, &Alternative::is_pick) > kMostOtherPicks;
    const bool is_too_long =
        made_.size() > kMostDecisions || choices_.alternatives.size() > kMostAlternatives;
    if (is_too_long || has_many_picks) choices_.why_more = "it has too many choices to list";
    choices_.has_needs = made_.size() <= kMostDecisions;
    if (choices_.has_needs) find_needs();
    if (choices_.has_needs && !has_many_picks) find_sources_of_picks();
    // The earliest place of each use comes before any other place, and the earliest of those first.
    std::ranges::stable_sort(choices_.alternatives, {}, [&](const Alternative& alternative) {
      const trace::Turn& earliest = earliest_.at(alternative.decision);
      return std::pair(!alternative.is_pick && alternative.turn != earliest, alternative.turn.version);
    });
    return std::move(choices_);
  }

 private:
  struct Made {
    const Use* use = nullptr;
    bool is_pick = false;
  };

  // A `wait_any` on a contended counter is two decisions, and this gives the second.
  int32_t decision_at(Node node) const {
    const auto end =
        std::ranges::upper_bound(made_, node, {}, [](const Made& made) { return made.use->node; });
    return static_cast<int32_t>(end - made_.begin()) - 1;
  }

  void add(Alternative alternative) {
    earliest_.try_emplace(alternative.decision, alternative.turn);
    with_choices_.insert(alternative.turn.counter);
    choices_.alternatives.push_back(std::move(alternative));
  }

  bool is_spin_of_every_thread(const Use& read) const {
    const ir::StatementId statement = orders_.graph().event(read.ref()).statement;
    const auto* atomic = std::get_if<ir::Atomic>(&describer_.program().statements[statement].action);
    return atomic != nullptr && atomic->word && atomic->word->threads == ir::kEveryThread &&
           !atomic->writes();
  }

  void report_slow_spins(Causes& causes) const {
    for (const std::pair<const Use*, const Use*>& missed : slow_spins_) {
      const Use& spin = *missed.first;
      causes.add(FindingKind::kDeadlock, {line_key(describer_.where(spin.ref()))}, spin.source->memory.owner,
                 {spin.rank, ir::kNone},
                 [&] { return explain_slow_thread(describer_, spin, *missed.second); });
    }
  }

  void add_places(int32_t at, const trace::CounterId& counter) {
    const Use& use = *made_[at].use;
    OtherHistories& history = histories_.at(counter);
    const std::vector<const Use*>& changes = history.changes();
    for (const OtherPlace& place : history.places_for(use)) {
      // No run can hold one thread back while its agent goes on. But a load changes nothing, so none is
      // needed.
      if (place.misses && place.version > use.version && is_spin_of_every_thread(use)) {
        slow_spins_.emplace_back(&use, changes[place.version - 1]);
        continue;
      }
      Alternative alternative{.decision = at,
                              .turn = {counter, use.source->name, place.version},
                              .is_pick = made_[at].is_pick,
                              .misses = place.misses};
      if (place.version > 0) alternative.sources = {decision_at(changes[place.version - 1]->node)};
      if (place.changes && place.version < std::ssize(changes))
        alternative.displaced = decision_at(changes[place.version]->node);
      add(std::move(alternative));
    }
  }

  void add_other_picks(int32_t at) {
    const Use& wait = *made_[at].use;
    for (const int64_t index : orders_.graph().traces()[wait.rank].candidates_of(*wait.source)) {
      const trace::CounterId other{wait.source->memory, index};
      if (index == wait.source->index) continue;
      if (histories_.contains(other)) {
        add_places(at, other);
        continue;
      }
      if (is_ready_without(wait, other, wait.node))
        add({.decision = at, .turn = {other, wait.source->name}, .is_pick = true});
    }
  }

  // Whether a settled counter comes to satisfy the `wait_any`, if that and one more node are held back.
  bool is_ready_without(const Use& wait, const trace::CounterId& counter, Node node) {
    return wait.satisfied_by(levels_.without(orders_.counters().find(counter), std::array{wait.node, node}));
  }

  // Another pick of a settled counter reads no one change. It needs the decisions without which that is not
  // ready.
  void find_sources_of_picks() {
    for (Alternative& alternative : choices_.alternatives) {
      if (alternative.turn.version != ir::kNone) continue;
      const std::vector<Decision>& decisions = choices_.decisions;
      for (int32_t source = 0; source < std::ssize(made_); ++source) {
        const int32_t at = alternative.decision;
        const bool is_ordered = source == at || decisions[std::max(source, at)].needs[std::min(source, at)] ==
                                                    Decision::Need::kToStart;
        if (!is_ordered &&
            !is_ready_without(*made_[at].use, alternative.turn.counter, made_[source].use->node))
          alternative.sources.push_back(source);
      }
    }
  }

  void report_clashes(Causes& causes) {
    for (const Counter& counter : orders_.counters()) {
      if (!counter.is_contended) continue;
      const OtherHistories& history = histories_.at(counter.id());
      if (history.clash()) report_clash(describer_, counter, *history.clash(), causes);
      if (history.inversion() && choices_.why_more.empty())
        choices_.why_more = explain_inversion(describer_, counter, *history.inversion());
    }
  }

  void tell_story() {
    std::vector<const Use*> picks;
    for (const Made& made : made_) {
      if (made.is_pick) picks.push_back(made.use);
    }
    std::vector<const Counter*> counters;
    for (const Counter& counter : orders_.counters()) {
      // The agents that lost a contest may be stuck, and then no alternative shows that there was one.
      if (counter.is_contended && (with_choices_.contains(counter.id()) || !counter.unfinished.empty()))
        counters.push_back(&counter);
    }
    choices_.story = explain_choices(describer_, picks, counters);
  }

  // The contenders of a counter are its agents' first changes. Those of a `wait_any` are the changes that
  // ended it.
  void find_contenders() {
    std::map<trace::CounterId, int32_t> first_versions;
    for (const auto& [decision, turn] : earliest_) first_versions.try_emplace(turn.counter, turn.version);
    const auto add_contest = [&](const std::vector<const Use*>& uses) {
      for (const Use* use : uses) {
        // What was not listed is taken to be like the counter's first alternative.
        const auto own = earliest_.find(decision_at(use->node));
        const auto first = first_versions.find(use->source->counter());
        const int32_t listed = own != earliest_.end()          ? own->second.version
                               : first != first_versions.end() ? first->second
                                                               : use->version;
        const int32_t earliest = std::min(listed, use->version);
        choices_.contenders.push_back({{use->source->counter(), use->source->name},
                                       earliest,
                                       use->version == earliest,
                                       use == uses.back()});
      }
    };
    for (const auto& [counter, history] : histories_) {
      if (!with_choices_.contains(counter)) continue;
      std::set<std::pair<int32_t, trace::AgentId>> agents;
      std::vector<const Use*> firsts;
      std::ranges::copy_if(history.changes(), std::back_inserter(firsts), [&](const Use* change) {
        return agents.emplace(change->rank, orders_.graph().event(change->node).agent).second;
      });
      add_contest(firsts);
    }
    std::map<trace::Memory, std::vector<const Use*>> enders;
    std::map<const Counter*, std::vector<const Use*>> changes_of;
    for (const Made& made : made_) {
      if (!made.is_pick || made.use->version == 0) continue;
      const Counter& counter = *orders_.counters().find(made.use->source->counter());
      const auto [known, fresh] = changes_of.try_emplace(&counter);
      if (fresh) known->second = counter.changes();
      enders[counter.memory].push_back(known->second[made.use->version - 1]);
    }
    for (const auto& [memory, changes] : enders) add_contest(changes);
  }

  void find_needs() {
    Order& order = orders_.weak();
    for (size_t earlier = 0; earlier < made_.size(); ++earlier) {
      const Order::Holdup holdup = order.hold_back(made_[earlier].use->node);
      const auto is_held = [&](Node node) { return std::ranges::binary_search(holdup.unfinished, node); };
      for (size_t later = earlier + 1; later < made_.size(); ++later) {
        const Node node = made_[later].use->node;
        const bool cannot_start = std::ranges::binary_search(holdup.held, node) ||
                                  std::ranges::any_of(order.starts_after(node), is_held);
        choices_.decisions[later].needs.push_back(cannot_start    ? Decision::Need::kToStart
                                                  : is_held(node) ? Decision::Need::kToFinish
                                                                  : Decision::Need::kNothing);
      }
    }
  }

  const Describer& describer_;
  Orders& orders_;
  HeldLevels levels_;
  std::map<trace::CounterId, OtherHistories> histories_;       // of the contended counters
  std::vector<std::pair<const Use*, const Use*>> slow_spins_;  // each with the change that it can come after
  std::vector<Made> made_;                                     // by decision
  std::map<int32_t, trace::Turn> earliest_;                    // by decision, its first alternative
  CounterSet with_choices_;
  Choices choices_;
};

}  // namespace

Choices find_choices(const Describer& describer, Orders& orders, Causes& causes) {
  return ChoiceFinder(describer, orders).find(causes);
}

}  // namespace flowverify::check
