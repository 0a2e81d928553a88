#include "check/order/simulation.h"

#include <algorithm>

namespace flowverify::check {

Simulation::Simulation(Node size, const Adjacency& predecessors, const Adjacency& successors,
                       const Quorums& quorums)
    : predecessors_(predecessors),
      successors_(successors),
      quorums_(quorums),
      landed_before_(size),
      tallies_(quorums.all().size()),
      blockers_(size),
      stamps_(size) {
  for (const Quorum& quorum : quorums.all()) {
    int64_t sum = 0;
    for (const Quorum::Signal& signal : quorum.signals) {
      landed_before_[signal.node] = sum;
      sum += signal.weight;
    }
  }
}

bool Simulation::finishes(Node target, std::span<const Node> held, Node end) {
  begin(held);
  while (!finished(target) && next_ < end) visit_next();
  return finished(target);
}

std::vector<Node> Simulation::unfinished(std::span<const Node> held, Node end) {
  begin(held);
  while (next_ < end) visit_next();
  std::vector<Node> nodes;
  for (Node node = first_; node < end; ++node) {
    if (!finished(node)) nodes.push_back(node);
  }
  return nodes;
}

// Holds back the whole chain, and then lets its nodes go one at a time. The node that was let go last when
// another finishes is the last that it needs.
Bulk<Node> Simulation::last_needed(std::span<const Node> chain) {
  begin(chain);
  std::fill_n(stamps_.begin(), first_, ir::kNone);
  while (next_ < std::ssize(blockers_)) visit_next();
  for (const Node node : chain) {
    released_ = node;
    unblock(node);
    finish_ready();
  }
  return stamps_;
}

void Simulation::begin(std::span<const Node> held) {
  ++simulation_;
  held_ = held;
  first_ = next_ = held.front();
  released_ = ir::kNone;
}

void Simulation::visit_next() {
  const Node node = next_;
  int32_t blockers = 0;
  for (const Node earlier : predecessors_[node]) blockers += finished(earlier) ? 0 : 1;
  if (!held_.empty() && held_.front() == node) {
    held_ = held_.subspan(1);
    ++blockers;
  }
  const int32_t quorum = counted_quorum(node);
  if (quorum != ir::kNone && quorums_.is_gate(node) && tally(quorum).landed < quorums_.gate(node).need)
    ++blockers;
  blockers_[node] = blockers;
  ++next_;
  ++visits_;
  if (blockers > 0) return;
  ready_.push_back(node);
  finish_ready();
}

// A node that has not been visited yet needs no update, since it counts its blockers when it is visited.
void Simulation::unblock(Node node) {
  if (node < next_ && --blockers_[node] == 0) ready_.push_back(node);
}

void Simulation::finish_ready() {
  while (!ready_.empty()) {
    const Node node = ready_.back();
    ready_.pop_back();
    stamps_[node] = released_;
    for (const Node later : successors_[node]) {
      if (later >= next_) break;
      unblock(later);
    }
    const int32_t quorum = counted_quorum(node);
    if (quorum != ir::kNone && !quorums_.is_gate(node)) count(node, quorum);
  }
}

void Simulation::count(Node signal, int32_t quorum) {
  const auto gates = quorums_.all()[quorum].gates;
  Tally& now = tally(quorum);
  now.landed += quorums_.signal(signal).weight;
  while (now.open < gates.size() && gates[now.open].need <= now.landed) unblock(gates[now.open++].node);
}

int32_t Simulation::counted_quorum(Node node) const {
  const int32_t quorum = quorums_.quorum_of(node);
  return quorum != ir::kNone && quorums_.all()[quorum].needs_counting() ? quorum : ir::kNone;
}

Simulation::Tally& Simulation::tally(int32_t quorum) {
  Tally& now = tallies_[quorum];
  if (now.simulation == simulation_) return now;
  const Quorum& whole = quorums_.all()[quorum];
  const auto pending =
      std::partition_point(whole.signals.begin(), whole.signals.end(),
                           [&](const Quorum::Signal& signal) { return signal.node < first_; });
  now.simulation = simulation_;
  now.landed = pending == whole.signals.end() ? INT64_MAX : landed_before_[pending->node];
  now.open = std::partition_point(whole.gates.begin(), whole.gates.end(),
                                  [&](const Quorum::Gate& gate) { return gate.need <= now.landed; }) -
             whole.gates.begin();
  return now;
}

}  // namespace flowverify::check
