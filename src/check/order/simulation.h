#pragma once

// The definition of order: hold some nodes back, let all else run, and see what finishes.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/event_graph.h"
#include "check/order/quorums.h"

namespace flowverify::check {

class Simulation {
 public:
  Simulation(Node size, const Adjacency& predecessors, const Adjacency& successors, const Quorums& quorums);

  // `held` is in rising order and not empty. The cost is the stretch of the run from there to the answer.
  bool finishes(Node target, std::span<const Node> held);

  // For each node, how many of `chain` must be let go before it finishes. Each of them follows the one
  // before.
  Bulk<int32_t> releases_needed(std::span<const Node> chain);

 private:
  struct Tally {
    int64_t simulation = -1;  // which one the rest is about
    int64_t landed = 0;
    size_t open = 0;  // gates
  };
  void begin(std::span<const Node> held);
  void visit_next();
  void unblock(Node node);
  void finish_ready();
  void count(Node signal, int32_t quorum);
  int32_t counted_quorum(Node node) const;
  Tally& tally(int32_t quorum);
  bool finished(Node node) const { return node < first_ || (node < next_ && blockers_[node] == 0); }

  const Adjacency& predecessors_;
  const Adjacency& successors_;
  const Quorums& quorums_;
  Bulk<int64_t> landed_before_;  // each signal, in its quorum and in the run
  Bulk<Tally> tallies_;
  Bulk<int32_t> blockers_;  // of each visited node: how many things it still waits for
  Bulk<int32_t> stamps_;    // of each finished node: `released_` at that time
  std::vector<Node> ready_;
  std::span<const Node> held_;  // and not yet visited
  int64_t simulation_ = 0;
  Node first_ = 0;  // all before it have finished, as in the run
  Node next_ = 0;   // to visit
  int32_t released_ = 0;
};

}  // namespace flowverify::check
