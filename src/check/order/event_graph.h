#pragma once

// All ranks' finished events as the nodes of one graph, numbered in the order in which the run took them.

#include <cstdint>
#include <span>
#include <vector>

#include "trace/trace.h"

namespace flowverify::check {

using Node = int32_t;

// `to` starts only when `from` has finished, so it is always the greater node.
struct Edge {
  Node from = 0;
  Node to = 0;
};

struct EventRef {
  int32_t rank = 0;
  trace::EventId event = 0;
};

// A wait is two nodes, and so is an atomic or a poll. The first, its gate, stands for the counter having the
// value, whether or not the waiting agent has come that far. The second follows both the gate and what
// precedes the wait in its agent.
inline Node gate_of(Node wait) { return wait - 1; }

class EventGraph {
 public:
  explicit EventGraph(std::span<const trace::Trace> traces);

  Node size() const { return static_cast<Node>(events_.size()); }
  std::span<const trace::Trace> traces() const { return traces_; }
  std::span<const Edge> local_edges() const { return edges_; }  // the traces' own edges

  EventRef ref(Node node) const { return events_[node]; }
  int32_t rank(Node node) const { return events_[node].rank; }
  const trace::Event& event(EventRef ref) const { return traces_[ref.rank].events[ref.event]; }
  const trace::Event& event(Node node) const { return event(ref(node)); }
  Node node(EventRef ref) const { return nodes_[ref.rank][ref.event]; }  // kNone if it did not finish
  bool has(trace::Event::Kind kind) const { return (kinds_ >> static_cast<int>(kind) & 1) != 0; }
  bool is_gate(Node node) const { return this->node(ref(node)) != node; }

 private:
  void number(EventRef ref, Node& next);

  std::span<const trace::Trace> traces_;
  Bulk<EventRef> events_;
  std::vector<Bulk<Node>> nodes_;
  Bulk<Edge> edges_;
  uint32_t kinds_ = 0;  // a bit for each kind of event that the traces have
};

// The predecessors or the successors of every node. Each node's list is in rising order.
class Adjacency {
 public:
  static Adjacency predecessors(Node size, std::span<const Edge> edges, std::span<const Edge> more);
  Adjacency reversed() const;

  std::span<const Node> operator[](Node node) const {
    return {nodes_.data() + starts_[node], nodes_.data() + starts_[node + 1]};
  }

 private:
  Bulk<uint32_t> starts_;
  Bulk<Node> nodes_;
};

}  // namespace flowverify::check
