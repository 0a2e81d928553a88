#include "check/order/quorums.h"

#include <algorithm>
#include <tuple>

namespace flowverify::check {
namespace {

// Fills in `arrived` and `has_spare`.
void count_arrived(std::span<const Quorum::Signal> signals, std::span<Quorum::Gate> gates) {
  int32_t arrived = 0;
  int64_t sum = 0;
  int64_t lightest = INT64_MAX;
  for (Quorum::Gate& gate : gates) {
    for (; sum < gate.need; ++arrived) {
      sum += signals[arrived].weight;
      lightest = std::min(lightest, signals[arrived].weight);
    }
    gate.arrived = arrived;
    gate.has_spare = sum - lightest >= gate.need;
  }
}

// Gives the quorum a form that is plain from its own signals, if there is one. Otherwise it guesses the
// strongest form, which `Order::prove_forms` must then prove or weaken.
void choose_form(Quorum& quorum, const Chains& chains) {
  const bool has_spare = std::ranges::any_of(quorum.gates, &Quorum::Gate::has_spare);
  if (!has_spare && quorum.gates.front().arrived == std::ssize(quorum.signals)) return;
  const auto out_of_turn = [&](const Quorum::Signal& a, const Quorum::Signal& b) {
    return !chains.starts_no_later(a.node, b.node);
  };
  // A reset follows the gate of its own wait as well. The chains lack that edge, so they cannot show that a
  // later signal follows everything that a reset does.
  if (!quorum.has_reset && std::ranges::adjacent_find(quorum.signals, out_of_turn) == quorum.signals.end()) {
    quorum.form = Quorum::Form::kIssuedInTurn;
  } else if (has_spare) {
    quorum.form = Quorum::Form::kCounted;
  } else {
    quorum.supposed = true;
  }
}

// Adds the edges into each gate that the quorum's form justifies.
void link_gates(const Quorum& quorum, const Chains& chains, Bulk<Edge>& edges) {
  quorum.for_each_gate([&](const Quorum::Gate& gate, std::span<const Quorum::Signal> signals, bool landed) {
    for (const Quorum::Signal& signal : signals) {
      for (const Node cause : landed ? std::span(&signal.node, 1) : chains.predecessors(signal.node))
        edges.push_back({cause, gate.node});
    }
  });
}

}  // namespace

const Quorum::Gate* Quorum::gate_for(const Signal& signal) const {
  const auto gate = std::ranges::partition_point(
      gates, [&](const Gate& earlier) { return earlier.arrived <= &signal - signals.data(); });
  return gate == gates.end() ? nullptr : &*gate;
}

Quorums::Quorums(const EventGraph& graph, const Counters* counters, const Chains& chains)
    : chains_(chains), memberships_(graph.size()) {
  if (counters == nullptr) return;
  size_t most = 0;
  for (const Counter& counter : *counters) most += counter.uses.size();
  signals_.reserve(most);
  gates_.reserve(most);

  std::vector<const Use*> waits;
  for (const Counter& counter : *counters) {
    if (counter.is_contended) {
      serialise(counter);
      continue;
    }
    waits.clear();
    for (const Use& use : counter.uses) {
      if (use.waits() && use.opening > 0) waits.push_back(&use);
    }
    const auto key = [&](const Use* use) {
      const int64_t need = counter.epochs[use->opening].sets ? 0 : use->need;
      return std::tuple(use->opening, need < 0, std::abs(need), use->node);
    };
    if (!std::ranges::is_sorted(waits, {}, key)) std::ranges::sort(waits, {}, key);
    for (auto first = waits.begin(); first != waits.end();) {
      const int32_t opening = (*first)->opening;
      const auto last = std::find_if(first, waits.end(), [&](const Use* use) {
        return use->opening != opening || std::get<1>(key(use)) != std::get<1>(key(*first));
      });
      add(graph, counter.epochs[opening], {first, last});
      first = last;
    }
  }
}

void Quorums::add(const EventGraph& graph, const Epoch& epoch, std::span<const Use* const> waits) {
  const auto quorum = static_cast<int32_t>(quorums_.size());
  const size_t first_signal = signals_.size();
  bool has_reset = false;
  bool releases_alike = true;
  const Use* first = nullptr;
  for (const Use& use : epoch.uses) {
    if (!use.changes() || (!epoch.sets && (use.value < 0) != (waits.front()->need < 0))) continue;
    if (first == nullptr) first = &use;
    has_reset = has_reset || (use.source->reads() && (&use - 1)->waits());
    releases_alike = releases_alike && use.source->ordering.releases == first->source->ordering.releases &&
                     graph.event(use.node).queue == graph.event(first->node).queue;
    memberships_[use.node] = {quorum, static_cast<int32_t>(signals_.size())};
    signals_.push_back({use.node, use.version, epoch.sets ? 1 : std::abs(use.value)});
  }
  const size_t first_gate = gates_.size();
  for (const Use* wait : waits) {
    const int64_t need = epoch.sets ? 1 : std::abs(wait->need);
    if (gates_.size() == first_gate || gates_.back().need != need) {
      memberships_[gate_of(wait->node)] = {quorum, static_cast<int32_t>(gates_.size()), true};
      gates_.push_back({.node = gate_of(wait->node), .need = need});
    }
    fixed_edges_.push_back({gates_.back().node, wait->node});
  }
  const auto signals = std::span(signals_).subspan(first_signal);
  const auto gates = std::span(gates_).subspan(first_gate);
  count_arrived(signals, gates);
  quorums_.push_back({.signals = signals,
                      .gates = gates,
                      .has_reset = has_reset,
                      .releases_alike = releases_alike,
                      .is_barrier = waits.front()->source->memory.buffer == trace::kBarrierBuffer});
  choose_form(quorums_.back(), chains_);
}

// For a contended counter: each use follows the change before it in the run's history.
void Quorums::serialise(const Counter& counter) {
  Node last_change = ir::kNone;
  for (const Use& use : counter.uses) {
    const bool has_edge = use.changes() && use.source->reads();  // from its read
    if (last_change != ir::kNone && !has_edge) fixed_edges_.push_back({last_change, use.node});
    if (use.changes()) last_change = use.node;
  }
}

Bulk<Edge> Quorums::edges() const {
  Bulk<Edge> edges = fixed_edges_;
  for (const Quorum& quorum : quorums_) link_gates(quorum, chains_, edges);
  return edges;
}

}  // namespace flowverify::check
