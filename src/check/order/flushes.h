#pragma once

// A fence or a quiet, here called a flush, covers what its rank has issued before it, whichever agent issued
// it. Where statements, Parallel and Sync put the issue before the flush, the traces already have the edges.
// This file adds the cases in which counters do: one agent starts a put and signals, and another waits for
// that signal and then flushes. A flush covers a transfer or a signal exactly when it follows the issue on
// every schedule. A put or a signal on a queue is a flush too, for what was issued on that queue to its rank.

#include <functional>
#include <span>
#include <vector>

#include "check/order/quorums.h"
#include "check/order/simulation.h"

namespace flowverify::check {

class Flushes {
 public:
  explicit Flushes(const EventGraph& graph);

  // Whether the node is a signal or part of an async transfer, on a rank that has such flushes.
  bool may_cover(Node node) const;

  // Must be called once the graph's edges are settled, before the next two.
  void find_nearest(const Adjacency& predecessors, const Adjacency& successors);

  // Where several agents flush, the nearest flush need not be the one that `later` follows. This searches
  // back from `later` for one that covers `node`, for about `steps`. `follows(a, b)` may miss a true answer.
  bool covers_before(Node node, Node later, int64_t steps, const Quorums& quorums,
                     const Adjacency& predecessors, const std::function<bool(Node, Node)>& follows) const;

  // Edges from each async transfer to what the nearest such flushes put after it. They are not complete, but
  // they let a path prove the usual case. `held_with` gives the exact answer.
  std::vector<Edge> nearby_edges(const Quorums& quorums, const Adjacency& successors) const;

  // Returns `held`, and the nodes below `end` that such a flush keeps from finishing while `held` are held
  // back. Both lists are in rising order. The nodes of `held` for which `may_cover` is true must all go to
  // one peer.
  std::vector<Node> held_with(std::span<const Node> held, Node end, Simulation& simulation) const;

 private:
  Node issue_of(Node node) const;
  bool lands_without_reading(Node node) const;
  bool is_sent_after(Node node, std::span<const Node> unfinished) const;
  template <class Test>
  Bulk<Node> first_following(const Adjacency& successors, const Test& test) const;
  std::vector<Node> sends_after(Node start, const Adjacency& successors) const;
  void add_fence_edges(Node put, std::span<const Node> sends, const Quorums& quorums,
                       std::vector<Edge>& edges) const;

  const EventGraph& graph_;
  std::vector<bool> has_flushes_;  // by rank
  // For each node, the nearest of each kind that edges within its rank connect it with. They are empty if no
  // rank has such flushes.
  Bulk<Node> next_gate_;
  Bulk<Node> next_quiet_;
  Bulk<Node> next_fence_;
  Bulk<Node> last_fence_;
};

}  // namespace flowverify::check
