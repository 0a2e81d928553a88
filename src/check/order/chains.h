#pragma once

// Splits the nodes into chains. A chain is a path along the edges of one rank's trace, so of two nodes on one
// chain the lower happens before the higher, and no search is needed. The split tries to put all the events
// that one agent blocks on into one chain. That is only for speed: any split gives the same answers.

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

  // The node's direct predecessors in its own rank's trace, without the edges that counters add.
  std::span<const Node> predecessors(Node node) const { return predecessors_[node]; }

  // Whether `b` follows everything that `a` follows in their rank's trace, so that `b` cannot start while `a`
  // is unable to. True is always right, but false may only mean that this quick test cannot tell.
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
