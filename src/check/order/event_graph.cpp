#include "check/order/event_graph.h"

#include <algorithm>
#include <cassert>
#include <numeric>

namespace flowverify::check {
namespace {

int nodes_for(const trace::Event& event) {
  using enum trace::Event::Kind;
  return event.kind == kWait || event.kind == kAtomic || event.kind == kPoll ? 2 : 1;
}

// The first node of each time, and then the number of nodes.
std::vector<Node> time_starts(std::span<const trace::Trace> traces) {
  std::vector<Node> starts(1);
  for (const trace::Trace& trace : traces) {
    for (const trace::Event& event : trace.events) {
      if (!event.finished) continue;
      if (event.time + 1 >= std::ssize(starts)) starts.resize(event.time + 2);
      starts[event.time + 1] += nodes_for(event);
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace

EventGraph::EventGraph(std::span<const trace::Trace> traces) : traces_(traces), nodes_(traces.size()) {
  std::vector<Node> next = time_starts(traces);
  events_.resize(next.back());
  std::vector<EventRef> served;
  for (int32_t rank = 0; rank < std::ssize(traces); ++rank) {
    nodes_[rank].assign(traces[rank].events.size(), ir::kNone);
    for (trace::EventId id = 0; id < std::ssize(nodes_[rank]); ++id) {
      const trace::Event& event = traces[rank].events[id];
      kinds_ |= 1U << static_cast<int>(event.kind);
      if (!event.finished) continue;
      if (trace::phase_at(event.time) == trace::Phase::kServing) {
        served.push_back({rank, id});
      } else {
        number({rank, id}, next[event.time]);
      }
    }
  }
  // What is served at one time has no order but that of each counter's history.
  const auto place_in_history = [&](EventRef ref) {
    const trace::CounterUse& use = *traces[ref.rank].counter_use(ref.event);
    return std::pair(use.version, use.changed());
  };
  std::ranges::stable_sort(served, {}, place_in_history);
  for (const EventRef ref : served) number(ref, next[event(ref).time]);

  size_t edges = 0;
  for (const trace::Trace& trace : traces) edges += trace.edges.size();
  edges_.reserve(edges);
  for (const trace::Trace& trace : traces) {
    const Bulk<Node>& nodes = nodes_[&trace - traces.data()];
    for (trace::EventId id = 0; id < std::ssize(nodes); ++id) {
      if (nodes[id] == ir::kNone) continue;
      for (const trace::EventId earlier : trace.after(id)) {
        assert(nodes[earlier] != ir::kNone && nodes[earlier] < nodes[id]);
        edges_.push_back({nodes[earlier], nodes[id]});
      }
    }
  }
}

void EventGraph::number(EventRef ref, Node& next) {
  for (int i = 0; i < nodes_for(event(ref)); ++i) {
    nodes_[ref.rank][ref.event] = next;
    events_[next++] = ref;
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
