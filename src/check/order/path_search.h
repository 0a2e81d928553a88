#pragma once

// Finds whether edges lead from one node to another. It tries the shortcuts, and then searches from both ends
// at once. The two fronts meet as soon as they are in the right order on any one chain.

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
  // One direction. Its nodes take turns to follow one edge each, so that none with many holds it up.
  struct Front {
    struct Reached {
      int64_t search = -1;
      Node node = 0;  // the one from which most of the chain is in reach
    };
    std::vector<std::span<const Node>> turns;  // the edges that are left to follow
    size_t next = 0;
    std::vector<Node> entries;  // where it came to each of its longest few chains
    Bulk<int64_t> seen;         // for each node, the last search that followed its edges
    Bulk<Reached> chains;
    Bulk<Node> skips;  // for each node, the nearest on its chain, in this direction, that has an edge off it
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
