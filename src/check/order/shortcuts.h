#pragma once

// Two tests that show a path without a search. They cover the two ways in which most events are ordered: by a
// barrier, and by a hand-over, in which one chain leads straight to another. Either test may miss a path.
// Their memory grows with the graph alone, whatever the number of ranks and agents.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/chains.h"
#include "check/order/quorums.h"

namespace flowverify::check {

class Shortcuts {
 public:
  Shortcuts(const EventGraph& graph, const Chains& chains, const Quorums& quorums,
            const Adjacency& predecessors, const Adjacency& successors);

  // Whether the first barrier after `a` is no later than the last barrier before `b`, among the same ranks.
  bool barrier_between(Node a, Node b) const;

  // Whether the chain of `a`, at or after `a`, hands over to the chain of `b`, at or before `b`: by an edge,
  // or by a signal and the wait that it releases.
  bool hand_over(Node a, Node b);

 private:
  struct HandOver {
    ChainId from_chain = 0;
    Node from = 0;
    // Once the list is sorted, this is the earliest node that follows `from` or a later node of its chain.
    Node to = 0;
  };
  struct Range {
    int64_t begin = -1;  // until the chain is first asked about
    int64_t end = 0;
  };

  void find_barriers(const Quorums& quorums);
  trace::Memory barrier_of(Node gate) const;
  void list_hand_overs(ChainId chain);
  void add_hand_overs(Node from, Node to, int depth, size_t sharers);

  const EventGraph& graph_;
  const Chains& chains_;
  const Adjacency& predecessors_;
  const Adjacency& successors_;
  // For each node, the gate of the first barrier that follows it, and of the last that precedes it. Both
  // tables are empty if there is no barrier.
  Bulk<Node> next_barrier_;
  Bulk<Node> last_barrier_;
  Bulk<Range> ranges_;  // for each chain, those of `hand_overs_` that lead to it
  Bulk<HandOver> hand_overs_;
};

}  // namespace flowverify::check
