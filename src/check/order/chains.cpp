#include "check/order/chains.h"

#include <algorithm>

namespace flowverify::check {
namespace {

bool blocks_its_rank(const ir::Program& program, const trace::Event& event) {
  using Kind = trace::Event::Kind;
  if (event.kind == Kind::kJoin || event.kind == Kind::kSignal) return false;
  return !is_async(program, event);
}

// The weight of the heaviest path that starts at each node. Most weight goes to events that block, and the
// rest to those with many edges, which are the dearest to search through.
Bulk<int64_t> path_weights(const ir::Program& program, const EventGraph& graph, const Adjacency& predecessors,
                           const Adjacency& successors) {
  const int64_t blocking = program.order == ir::Order::kSequential ? int64_t{1} << 30 : 2;
  Bulk<int64_t> weights(graph.size());
  for (Node node = graph.size() - 1; node >= 0; --node) {
    if (graph.is_gate(node)) continue;
    for (const Node later : successors[node]) weights[node] = std::max(weights[node], weights[later]);
    weights[node] += 1 + std::ssize(predecessors[node]) + std::ssize(successors[node]);
    if (blocks_its_rank(program, graph.event(node))) weights[node] += blocking;
  }
  return weights;
}

}  // namespace

Chains::Chains(const ir::Program& program, const EventGraph& graph)
    : predecessors_(Adjacency::predecessors(graph.size(), graph.local_edges(), {})),
      links_(graph.size()),
      spines_(graph.traces().size()) {
  const Adjacency successors = predecessors_.reversed();
  const Bulk<int64_t> weights = path_weights(program, graph, predecessors_, successors);
  const auto heavier = [&](Node node, Node best) {
    return best == ir::kNone || weights[node] > weights[best];
  };
  const auto lay_chain = [&](Node node) {
    for (int32_t position = 0; node != ir::kNone; ++position) {
      links_[node] = {count_, position};
      if (on_spine(node)) spines_[count_].push_back(node);
      Node next = ir::kNone;
      for (const Node later : successors[node]) {
        if (chain_of(later) == ir::kNone && heavier(later, next)) next = later;
      }
      node = next;
    }
    ++count_;
  };

  std::vector<Node> heads(spines_.size(), ir::kNone);
  for (Node node = 0; node < graph.size(); ++node) {
    if (heavier(node, heads[graph.rank(node)])) heads[graph.rank(node)] = node;
  }
  for (const Node head : heads) lay_chain(head);
  for (Node node = 0; node < graph.size(); ++node) {
    if (chain_of(node) == ir::kNone) lay_chain(node);
  }
}

bool Chains::starts_no_later(Node a, Node b) const {
  const auto leads_to_b = [&](Node node) {
    const auto inputs = predecessors_[b];
    return std::any_of(inputs.begin(), inputs.end(),
                       [&](Node input) { return chain_of(node) == chain_of(input) && node <= input; });
  };
  return leads_to_b(a) || std::all_of(predecessors_[a].begin(), predecessors_[a].end(), leads_to_b);
}

}  // namespace flowverify::check
