#pragma once

// Splits the nodes into chains, in which each node follows the one before by an edge of its rank's trace. Of
// two nodes on one chain, the lower happens before the higher, with no search. The split aims to put all that
// an agent blocks on into one chain. That is only for speed: any split gives the same answers.

#include <cstdint>
#include <span>

#include "check/order/event_graph.h"
#include "ir/program.h"

namespace flowverify::check {

using ChainId = int32_t;

class Chains {
 public:
  Chains(const ir::Program& program, const EventGraph& graph);

  ChainId count() const { return static_cast<ChainId>(ends_.size()); }
  ChainId chain_of(Node node) const { return links_[node].chain; }
  Node first(ChainId chain) const { return ends_[chain].first; }
  Node last(ChainId chain) const { return ends_[chain].last; }
  int32_t length(ChainId chain) const { return ends_[chain].length; }
  Node next(Node node) const { return links_[node].next; }  // kNone after the last

  // Those in the trace of the node's own rank.
  std::span<const Node> predecessors(Node node) const { return predecessors_[node]; }

  // Whether `b` follows all that `a` follows in their rank's trace. It may miss a true answer.
  bool starts_no_later(Node a, Node b) const;

 private:
  struct Link {
    ChainId chain = ir::kNone;
    Node next = ir::kNone;
  };
  struct Ends {
    Node first = 0;
    Node last = 0;
    int32_t length = 1;
  };
  Adjacency predecessors_;
  Bulk<Link> links_;
  Bulk<Ends> ends_;
};

}  // namespace flowverify::check
