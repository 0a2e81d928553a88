#include "check/order/event_graph.h"

#include <algorithm>
#include <cassert>
#include <numeric>

namespace flowverify::check {
namespace {

int nodes_for(const trace::Event& event) { return event.kind == trace::Event::Kind::kWait ? 2 : 1; }

// The first node of each round, and then the number of nodes.
std::vector<Node> round_starts(std::span<const trace::Trace> traces) {
  std::vector<Node> starts(1);
  for (const trace::Trace& trace : traces) {
    for (const trace::Event& event : trace.events) {
      if (!event.finished) continue;
      if (event.round + 1 >= std::ssize(starts)) starts.resize(event.round + 2);
      starts[event.round + 1] += nodes_for(event);
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace

EventGraph::EventGraph(std::span<const trace::Trace> traces) : traces_(traces), nodes_(traces.size()) {
  std::vector<Node> next = round_starts(traces);
  events_.resize(next.back());
  size_t edges = 0;
  for (const trace::Trace& trace : traces) edges += trace.edges.size();
  edges_.reserve(edges);

  for (int32_t rank = 0; rank < std::ssize(traces); ++rank) {
    const trace::Trace& trace = traces[rank];
    Bulk<Node>& nodes = nodes_[rank];
    nodes.assign(trace.events.size(), ir::kNone);
    for (trace::EventId id = 0; id < std::ssize(nodes); ++id) {
      const trace::Event& event = trace.events[id];
      if (!event.finished) continue;
      for (int i = 0; i < nodes_for(event); ++i) {
        nodes[id] = next[event.round]++;
        events_[nodes[id]] = {rank, id};
      }
      for (const trace::EventId earlier : trace.after(id)) {
        assert(nodes[earlier] != ir::kNone && nodes[earlier] < nodes[id]);
        edges_.push_back({nodes[earlier], nodes[id]});
      }
    }
  }
}

Adjacency Adjacency::predecessors(Node size, std::span<const Edge> edges, std::span<const Edge> more) {
  Adjacency result;
  result.starts_.assign(size + 2, 0);
  for (const auto part : {edges, more}) {
    for (const Edge& edge : part) ++result.starts_[edge.to + 2];
  }
  std::partial_sum(result.starts_.begin(), result.starts_.end(), result.starts_.begin());
  result.nodes_.resize(result.starts_.back());
  for (const auto part : {edges, more}) {
    for (const Edge& edge : part) result.nodes_[result.starts_[edge.to + 1]++] = edge.from;
  }
  result.starts_.pop_back();
  for (Node node = 0; node < size; ++node) {
    const auto first = result.nodes_.begin() + result.starts_[node];
    const auto last = result.nodes_.begin() + result.starts_[node + 1];
    if (!std::is_sorted(first, last)) std::sort(first, last);
  }
  return result;
}

Adjacency Adjacency::reversed() const {
  Adjacency result;
  result.starts_.assign(starts_.size() + 1, 0);
  for (const Node other : nodes_) ++result.starts_[other + 2];
  std::partial_sum(result.starts_.begin(), result.starts_.end(), result.starts_.begin());
  result.nodes_.resize(nodes_.size());
  for (Node node = 0; node + 1 < std::ssize(starts_); ++node) {
    for (const Node other : (*this)[node]) result.nodes_[result.starts_[other + 1]++] = node;
  }
  result.starts_.pop_back();
  return result;
}

}  // namespace flowverify::check
