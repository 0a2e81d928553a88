#pragma once

// Splits each rank's nodes into chains, in which each node follows the one before. A rank's most important
// chain is its spine: in sequential order, all that the rank blocks on.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/event_graph.h"
#include "ir/program.h"

namespace flowverify::check {

class Chains {
 public:
  Chains(const ir::Program& program, const EventGraph& graph);

  int32_t count() const { return count_; }
  int32_t chain_of(Node node) const { return links_[node].chain; }  // a spine's is its rank
  int32_t position(Node node) const { return links_[node].position; }
  bool on_spine(Node node) const { return chain_of(node) < std::ssize(spines_); }
  std::span<const Node> spine(int32_t rank) const { return spines_[rank]; }

  // These two know only the order on one rank. The second may miss a true answer.
  std::span<const Node> predecessors(Node node) const { return predecessors_[node]; }
  bool starts_no_later(Node a, Node b) const;

 private:
  struct Link {
    int32_t chain = ir::kNone;
    int32_t position = 0;
  };
  Adjacency predecessors_;
  Bulk<Link> links_;
  std::vector<Bulk<Node>> spines_;
  int32_t count_ = 0;
};

}  // namespace flowverify::check
