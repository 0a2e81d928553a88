#pragma once

// Finds whether edges lead from one node to another. It tries the shortcuts, and then searches forwards from
// the first node and backwards from the second at once. There is a path as soon as both searches reach one
// chain, with the forward search no further along it than the backward one.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/shortcuts.h"

namespace flowverify::check {

class PathSearch {
 public:
  PathSearch(const EventGraph& graph, const Chains& chains, const Quorums& quorums,
             const Adjacency& predecessors, const Adjacency& successors);

  // `a` is below `b`. It counts `steps` down, and gives up with false if they run out.
  bool finds(Node a, Node b, int64_t& steps);

 private:
  // The search in one direction. The nodes that it has reached take turns to follow one edge each, so that a
  // node with many edges cannot hold it up.
  struct Front {
    struct Reached {
      int64_t search = -1;
      Node node = 0;  // the earliest node reached on the chain going forwards, or the latest going backwards
    };
    std::vector<std::span<const Node>> turns;  // the edges that are left to follow
    size_t next = 0;
    std::vector<Node> entries;  // the nodes at which it entered the longest few chains
    Bulk<int64_t> seen;         // for each node, the last search that followed its edges
    Bulk<Reached> chains;
    // For each node, the nearest node of its chain, in this direction, with an edge to or from another chain.
    Bulk<Node> skips;
  };

  void find_skips();
  bool begin_hand_overs();
  bool reach_forward(Node node);
  bool reach_backward(Node node);
  bool keep_entry(Front& front, Node node) const;
  void queue(Front& front, const Adjacency& edges, Node node);

  const Chains& chains_;
  const Adjacency& predecessors_;
  const Adjacency& successors_;
  Shortcuts shortcuts_;
  Front forward_;
  Front backward_;
  int64_t search_ = 0;
  bool tries_hand_overs_ = false;
};

}  // namespace flowverify::check
