#pragma once

// The definition of happens-before, carried out: hold some nodes back, let all else run, and see what
// finishes. It counts the signals at each gate, so it is exact where edges are not, but it is slow.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/event_graph.h"
#include "check/order/quorums.h"

namespace flowverify::check {

class Simulation {
 public:
  Simulation(Node size, const Adjacency& predecessors, const Adjacency& successors, const Quorums& quorums);

  // `held` is in rising order and not empty. Only the nodes below `end` take part, and the cost is the
  // stretch of the run from the first held node to the answer.
  bool finishes(Node target, std::span<const Node> held, Node end);
  std::vector<Node> unfinished(std::span<const Node> held, Node end);

  // For each node, the last of `chain` that it cannot finish without, or kNone.
  Bulk<Node> last_needed(std::span<const Node> chain);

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
  Bulk<Node> stamps_;       // of each finished node: `released_` at that time
  std::vector<Node> ready_;
  std::span<const Node> held_;  // and not yet visited
  int64_t simulation_ = 0;
  Node first_ = 0;             // all before it have finished, as in the run
  Node next_ = 0;              // to visit
  Node released_ = ir::kNone;  // the last held node that has been let go
};

}  // namespace flowverify::check
