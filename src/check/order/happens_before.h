#pragma once

// Answers whether one node finishes before another on every schedule. docs/analysis.md explains why that can
// be told from one run.
//
// The graph has the edges of the traces, of the quorums (quorums.h) and of nearby flushes (flushes.h). A path
// from one node to another proves that the first happens before the second. With no path the answer is no,
// unless a count of signals or a flush may order the two in a way that no edge shows. Then a simulation
// decides.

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
  // `given` are further edges. With no `counters`, they are all the order that there is between agents.
  Order(const ir::Program& program, const EventGraph& graph, const Counters* counters,
        std::vector<Edge> given = {});

  // Whether `b` cannot finish while `a` is held back. A node happens before itself.
  bool happens_before(Node a, Node b);

  // Whether `b` cannot finish while all of `held` are held back, so that on every schedule at least one of
  // them finishes first. They must be changes of one counter, in rising order.
  bool one_happens_before(std::span<const Node> held, Node b);

  // Whether `b` cannot even start, or if it is a put or a signal cannot land, while `a` is held back. What
  // `b` itself reads plays no part.
  bool is_before_start(Node a, Node b);

  // What holding one node back comes to. Both lists are in rising order.
  struct Holdup {
    std::vector<Node> held;        // the node, and what a flush or a queue keeps behind it
    std::vector<Node> unfinished;  // those, and all that cannot finish without them
  };
  Holdup hold_back(Node node);

  // A cheap test: true means that `a` happens before `b`, and false means nothing. It may give up after about
  // `steps`, and whether it does depends on what earlier queries have cached.
  bool is_quick_to_prove(Node a, Node b, int64_t steps);

  // A cheap test of the same kind, whose answer no earlier query can change. Messages use it, so that their
  // words do not depend on how the work was shared.
  bool has_short_path(Node a, Node b);

  const EventGraph& graph() const { return graph_; }
  const Quorums& quorums() const { return quorums_; }
  const Quorum::Gate* gate_before(Node wait) const;  // null if it needs no signal of a quorum
  // The nodes of its own rank that a node starts after.
  std::span<const Node> starts_after(Node node) const { return chains_.predecessors(node); }
  std::span<const Node> predecessors(Node node) const { return predecessors_[node]; }
  std::span<const Node> successors(Node node) const { return successors_[node]; }

  int64_t simulated_nodes() const { return simulation_ ? simulation_->visits() : 0; }

 private:
  // A chain's table gives, for each node, the last node of that chain that happens before it. With it, any
  // query from the chain is one look-up. Building it costs a pass over the graph, so as in the ski-rental
  // problem a chain gets one only when its queries have `spent` that much. Only the newest tables are kept.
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
  std::vector<Edge> given_;
  Adjacency predecessors_;
  Adjacency successors_;
  std::vector<Node> counted_gates_;  // in rising order
  std::optional<PathSearch> search_;
  std::optional<Simulation> simulation_;               // once it is needed
  Bulk<Rental> rentals_;                               // by chain
  std::deque<std::pair<ChainId, Bulk<Node>>> tables_;  // oldest first
};

}  // namespace flowverify::check
