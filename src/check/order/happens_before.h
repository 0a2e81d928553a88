#pragma once

// Answers whether one node finishes before another on every schedule. docs/analysis.md explains why that can
// be told from one run.
//
// The graph has the edges of the traces, those of the quorums, and those of nearby flushes. A path in it is a
// proof. With no path the answer is no, unless a count or a flush may order the two in a way that has no
// edge, and then a simulation decides.

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "check/order/epochs.h"
#include "check/order/flushes.h"
#include "check/order/path_search.h"
#include "check/order/simulation.h"

namespace flowverify::check {

// The queries are not const, since they fill caches and reuse scratch space.
class Order {
 public:
  Order(const ir::Program& program, const EventGraph& graph, const Counters& counters);

  // Whether `b` cannot finish while `a` is held back. A node happens before itself.
  bool happens_before(Node a, Node b);

  // Whether `b` cannot finish while all of `held` are held back. They are changes of one counter, in rising
  // order.
  bool one_happens_before(std::span<const Node> held, Node b);

  // True only if `happens_before` is. It may give up after about `steps`, and earlier queries decide when.
  bool is_quick_to_prove(Node a, Node b, int64_t steps);

  // The same, with an answer that no earlier query can change. Messages use it.
  bool has_short_path(Node a, Node b);

  const EventGraph& graph() const { return graph_; }
  const Quorums& quorums() const { return quorums_; }
  std::span<const Node> predecessors(Node node) const { return predecessors_[node]; }
  std::span<const Node> successors(Node node) const { return successors_[node]; }

 private:
  // A table gives, for each node, the last node of one chain that happens before it. It costs a pass over
  // the graph, so a chain gets one only when queries from it have cost as much. Few are kept.
  struct Rental {
    int64_t spent = 0;
    const Bulk<Node>* table = nullptr;
  };

  void link(std::span<const Edge> more);
  void prove_forms();
  bool edges_may_miss(Node a, Node b) const;
  bool finishes_without(Node target, std::span<const Node> held);
  void charge(ChainId chain, int64_t steps);
  Bulk<Node> table_for(ChainId chain);
  Simulation& simulation();

  const EventGraph& graph_;
  Chains chains_;
  Quorums quorums_;
  Flushes flushes_;
  Adjacency predecessors_;
  Adjacency successors_;
  std::vector<Node> counted_gates_;  // in rising order
  std::optional<PathSearch> search_;
  std::optional<Simulation> simulation_;               // once it is needed
  Bulk<Rental> rentals_;                               // by chain
  std::deque<std::pair<ChainId, Bulk<Node>>> tables_;  // oldest first
};

}  // namespace flowverify::check
