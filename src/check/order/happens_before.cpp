#include "check/order/happens_before.h"

#include <algorithm>
#include <utility>

namespace flowverify::check {

// Quorums that look plain are first taken to be so, all at once, since each one's proof may rest on the
// others. That is sound: the first gate to open without its signals would need a signal that follows it.
Order::Order(const ir::Program& program, const EventGraph& graph, const Counters& counters)
    : graph_(graph), chains_(program, graph), quorums_(graph, counters, chains_) {
  for (Front* front : {&forward_, &backward_}) {
    front->seen.resize(graph.size(), -1);
    front->chains.resize(chains_.count());
  }
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    link();
    if (!demote_false_suppositions()) return;
  }
  for (Quorum& quorum : quorums_.all()) {
    if (quorum.form == Quorum::Form::kSupposed) quorum.form = Quorum::Form::kCounted;
  }
  link();
}

void Order::link() {
  predecessors_ = Adjacency::predecessors(graph_.size(), graph_.local_edges(), quorums_.edges());
  successors_ = predecessors_.reversed();
  counted_gates_.clear();
  for (const Quorum& quorum : quorums_.all()) {
    if (quorum.form != Quorum::Form::kCounted) continue;
    for (const Quorum::Gate& gate : quorum.gates) counted_gates_.push_back(gate.node);
  }
  std::sort(counted_gates_.begin(), counted_gates_.end());
  tables_.assign(graph_.traces().size(), {});
  find_exits();
}

void Order::find_exits() {
  exits_.assign(graph_.size(), {});
  for (Node node = graph_.size() - 1; node >= 0; --node) {
    Exits& exits = exits_[node];
    if (chains_.on_spine(node)) {
      exits.home = node;
      continue;
    }
    for (const Node later : successors_[node]) {
      Node& same_side = graph_.rank(later) == graph_.rank(node) ? exits.home : exits.away;
      same_side = std::min(same_side, exits_[later].home);
      exits.away = std::min(exits.away, exits_[later].away);
    }
  }
}

bool Order::demote_false_suppositions() {
  std::vector<Quorum*> refuted;
  for (Quorum& quorum : quorums_.all()) {
    if (quorum.form == Quorum::Form::kSupposed && !takes_signals_in_turn(quorum)) refuted.push_back(&quorum);
  }
  for (Quorum* quorum : refuted) quorum->form = Quorum::Form::kCounted;
  return !refuted.empty();
}

// Whether each signal that a gate did not take follows that gate, or all that the gate took.
bool Order::takes_signals_in_turn(const Quorum& quorum) {
  int32_t first = 0;
  for (size_t i = 0; i < quorum.gates.size(); ++i) {
    const Quorum::Gate& gate = quorum.gates[i];
    const int64_t end =
        i + 1 < quorum.gates.size() ? quorum.gates[i + 1].arrived : std::ssize(quorum.signals);
    if (end == gate.arrived) continue;
    const Node cut = gate.arrived == first + 1 ? quorum.signals[first].node : gate.node;
    for (int32_t later = gate.arrived; later < end; ++later) {
      if (!has_path(cut, quorum.signals[later].node)) return false;
    }
    first = gate.arrived;
  }
  return true;
}

bool Order::happens_before(Node a, Node b) {
  if (has_path(a, b)) return true;
  const bool in_doubt =
      a < b && (is_nested_signal(a) || (!chains_.on_spine(a) && counted_gate_between(a, b)));
  return in_doubt && !simulation().finishes(b, {&a, 1});
}

bool Order::one_happens_before(std::span<const Node> held, Node b) {
  if (held.size() <= 1) return !held.empty() && happens_before(held.front(), b);
  if (std::any_of(held.begin(), held.end(), [&](Node a) { return has_path(a, b); })) return true;
  return !simulation().finishes(b, held);
}

bool Order::has_path(Node a, Node b, int64_t steps) {
  if (a >= b) return a == b;
  if (chains_.chain_of(a) == chains_.chain_of(b)) return true;
  if (chains_.on_spine(a)) return spine_precedes(a, b);
  return spine_precedes(exits_[a].away, b) || spine_precedes(exits_[a].home, b) || search(a, b, steps);
}

bool Order::counted_gate_between(Node a, Node b) const {
  const auto gate = std::upper_bound(counted_gates_.begin(), counted_gates_.end(), a);
  return gate != counted_gates_.end() && *gate <= b;
}

bool Order::is_nested_signal(Node node) const {
  const int32_t quorum = quorums_.quorum_of(node);
  return quorum != ir::kNone && quorums_.all()[quorum].form == Quorum::Form::kNested;
}

Simulation& Order::simulation() {
  return simulation_ ? *simulation_
                     : simulation_.emplace(graph_.size(), predecessors_, successors_, quorums_);
}

bool Order::spine_precedes(Node a, Node b) {
  if (a > b) return false;
  const int32_t rank = chains_.chain_of(a);
  if (chains_.chain_of(b) == rank) return true;
  if (tables_[rank].empty()) tables_[rank] = spine_table(rank);
  return tables_[rank][b] > chains_.position(a);
}

Bulk<int32_t> Order::spine_table(int32_t rank) {
  const std::span<const Node> spine = chains_.spine(rank);
  if (!counted_gates_.empty()) return simulation().releases_needed(spine);
  Bulk<int32_t> table(graph_.size());
  for (size_t i = 0; i < spine.size(); ++i) table[spine[i]] = static_cast<int32_t>(i) + 1;
  for (Node node = spine.front(); node < graph_.size(); ++node) {
    int32_t most = table[node];
    for (const Node earlier : predecessors_[node]) most = std::max(most, table[earlier]);
    table[node] = most;
  }
  return table;
}

// The forward front alone is complete. The backward one makes it quick past nodes with many successors.
bool Order::search(Node a, Node b, int64_t steps) {
  ++search_;
  for (Front* front : {&forward_, &backward_}) {
    front->turns.clear();
    front->next = 0;
  }
  if (reach_backward(b) || reach_forward(a, b)) return true;
  for (; steps > 0 && !forward_.exhausted(); --steps) {
    if (const auto later = forward_.turns[forward_.next++]; !later.empty() && later.front() <= b) {
      forward_.turns.push_back(later.subspan(1));
      if (reach_forward(later.front(), b)) return true;
    }
    if (backward_.exhausted()) {
      if (counted_gates_.empty()) return false;
    } else if (const auto earlier = backward_.turns[backward_.next++];
               !earlier.empty() && earlier.back() >= a) {
      backward_.turns.push_back(earlier.first(earlier.size() - 1));
      if (reach_backward(earlier.back())) return true;
    }
  }
  return false;
}

bool Order::reach_forward(Node node, Node b) {
  if (std::exchange(forward_.seen[node], search_) == search_) return false;
  if (chains_.on_spine(node)) return spine_precedes(node, b);
  const int32_t position = chains_.position(node);
  const Front::Reached& other = backward_.chains[chains_.chain_of(node)];
  if (other.search == search_ && position <= other.position) return true;
  Front::Reached& own = forward_.chains[chains_.chain_of(node)];
  if (own.search != search_ || position < own.position) own = {search_, position};
  forward_.turns.push_back(successors_[node]);
  return false;
}

bool Order::reach_backward(Node node) {
  if (std::exchange(backward_.seen[node], search_) == search_) return false;
  const int32_t position = chains_.position(node);
  const Front::Reached& other = forward_.chains[chains_.chain_of(node)];
  if (other.search == search_ && other.position <= position) return true;
  Front::Reached& own = backward_.chains[chains_.chain_of(node)];
  if (own.search != search_ || position > own.position) own = {search_, position};
  backward_.turns.push_back(predecessors_[node]);
  return false;
}

}  // namespace flowverify::check
