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

  // These tell whether `target` finishes, and which nodes do not, while `held` are held back. `held` is in
  // rising order and not empty. Only the nodes below `end` take part. The cost grows with the number of nodes
  // from the first held one to the point at which the answer is known.
  bool finishes(Node target, std::span<const Node> held, Node end);
  std::vector<Node> unfinished(std::span<const Node> held, Node end);

  // For each node, the last of `chain` that it cannot finish without, or kNone.
  Bulk<Node> last_needed(std::span<const Node> chain);

  int64_t visits() const { return visits_; }  // of nodes, in all simulations so far

 private:
  // The count of one quorum. It is filled in on first use in each simulation.
  struct Tally {
    int64_t simulation = -1;  // the simulation for which the other members hold
    int64_t landed = 0;
    size_t open = 0;  // how many of its gates have opened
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
  // For each signal, the total weight of its quorum's signals that landed before it in the run.
  Bulk<int64_t> landed_before_;
  Bulk<Tally> tallies_;
  Bulk<int32_t> blockers_;  // of each visited node: how many things it still waits for
  Bulk<Node> stamps_;       // of each finished node: `released_` at that time
  std::vector<Node> ready_;
  std::span<const Node> held_;  // the held nodes that have not been visited yet
  int64_t simulation_ = 0;
  int64_t visits_ = 0;
  Node first_ = 0;             // the first held node; all before it finish, as they did in the run
  Node next_ = 0;              // the next node to visit
  Node released_ = ir::kNone;  // the last held node that has been let go
};

}  // namespace flowverify::check
