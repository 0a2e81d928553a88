#pragma once

// Answers whether one node finishes before another on every graph.
//
// What follows a spine is looked up, in a table that takes one pass over the graph for each rank. From any
// other node a short search leads to a spine or to the goal. Only a "no" across a counted quorum, or about a
// signal in a nested one, needs a simulation.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "check/order/chains.h"
#include "check/order/epochs.h"
#include "check/order/event_graph.h"
#include "check/order/quorums.h"
#include "check/order/simulation.h"

namespace flowverify::check {

// Its queries fill caches and reuse scratch space, and no answer depends on the queries before it.
class Order {
 public:
  Order(const ir::Program& program, const EventGraph& graph, const Counters& counters);

  // Whether `b` cannot finish while `a` is held back. A node precedes itself.
  bool happens_before(Node a, Node b);

  // Whether `b` cannot finish while all of `held`, in rising order, are held back.
  bool one_happens_before(std::span<const Node> held, Node b);

  // Like `precedes`, but false as well where the proof takes more than about `steps`, or takes a simulation.
  bool has_path(Node a, Node b, int64_t steps = INT64_MAX);

  const EventGraph& graph() const { return graph_; }
  const Quorums& quorums() const { return quorums_; }
  std::span<const Node> predecessors(Node node) const { return predecessors_[node]; }
  std::span<const Node> successors(Node node) const { return successors_[node]; }

 private:
  // The first nodes that follow a node on a spine: its own rank's, and any other's.
  struct Exits {
    Node home = INT32_MAX;
    Node away = INT32_MAX;
  };
  // One direction of a search. Nodes take turns to follow one edge each, so that none with many holds it up.
  struct Front {
    struct Reached {
      int64_t search = -1;
      int32_t position = 0;  // the one nearest to the other front
    };
    std::vector<std::span<const Node>> turns;
    size_t next = 0;
    Bulk<int64_t> seen;  // the last search that reached each node
    Bulk<Reached> chains;
    bool exhausted() const { return next == turns.size(); }
  };

  void link();
  void find_exits();
  bool demote_false_suppositions();
  bool takes_signals_in_turn(const Quorum& quorum);

  bool spine_precedes(Node a, Node b);
  Bulk<int32_t> spine_table(int32_t rank);
  bool search(Node a, Node b, int64_t steps);
  bool reach_forward(Node node, Node b);
  bool reach_backward(Node node);
  bool counted_gate_between(Node a, Node b) const;
  bool is_nested_signal(Node node) const;
  Simulation& simulation();

  const EventGraph& graph_;
  Chains chains_;
  Quorums quorums_;
  Adjacency predecessors_;
  Adjacency successors_;
  std::vector<Node> counted_gates_;       // in rising order
  std::optional<Simulation> simulation_;  // once it is needed
  Bulk<Exits> exits_;
  std::vector<Bulk<int32_t>> tables_;  // for each rank and node: how much of the spine precedes it
  Front forward_;
  Front backward_;
  int64_t search_ = 0;
};

}  // namespace flowverify::check
