#pragma once

// A fence or a quiet, here called a flush, covers all that its rank has issued, whichever agent issued it.
// The traces have the edges for what an agent knows to be issued through its own statements, Parallel and
// Sync. This file adds what it knows through counters: the flush covers a transfer or a signal just when the
// flush follows its issue on every schedule.

#include <span>
#include <vector>

#include "check/order/quorums.h"
#include "check/order/simulation.h"

namespace flowverify::check {

class Flushes {
 public:
  explicit Flushes(const EventGraph& graph);

  // Whether the node is a signal or part of an async transfer, in a run where such a flush can cover it.
  bool may_cover(Node node) const;

  // Edges for the nearest such flushes, which are nearly always the ones that matter. They make the usual
  // case a plain path, and `held_with` makes the answer exact.
  std::vector<Edge> nearby_edges(const Quorums& quorums, const Adjacency& successors) const;

  // `held`, and the nodes below `end` that cannot finish without them because of such a flush. Both lists are
  // in rising order. Those of `held` that `may_cover` go to one peer.
  std::vector<Node> held_with(std::span<const Node> held, Node end, Simulation& simulation) const;

 private:
  Node issue_of(Node node) const;
  template <class Test>
  Bulk<Node> first_following(const Adjacency& successors, const Test& test) const;
  std::vector<Node> sends_after(Node start, const Adjacency& successors) const;
  void add_fence_edges(Node put, std::span<const Node> sends, const Quorums& quorums,
                       std::vector<Edge>& edges) const;

  const EventGraph& graph_;
  std::vector<bool> has_flushes_;  // by rank
};

}  // namespace flowverify::check
