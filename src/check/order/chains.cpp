#include "check/order/chains.h"

#include <algorithm>

namespace flowverify::check {
namespace {

// Most weight goes to events that block their agent, and the rest to those with many edges, which are the
// dearest to search through.
int64_t weight_of(const ir::Program& program, const trace::Event& event, size_t edges) {
  using Kind = trace::Event::Kind;
  const bool blocks = event.kind != Kind::kJoin && event.kind != Kind::kSignal && !event.async;
  const int64_t blocking = program.order == ir::Order::kSequential ? int64_t{1} << 30 : 2;
  return 1 + static_cast<int64_t>(edges) + (blocks ? blocking : 0);
}

}  // namespace

// Each node proposes to go on with the successor from which the heaviest path starts. Of several that propose
// to one successor, the one whose chain weighs most so far is accepted.
Chains::Chains(const ir::Program& program, const EventGraph& graph)
    : predecessors_(Adjacency::predecessors(graph.size(), graph.local_edges(), {})), links_(graph.size()) {
  const auto weight = [&](Node node) {
    return weight_of(program, graph.event(node), predecessors_[node].size());
  };
  Bulk<int64_t> paths(graph.size());
  Bulk<Node> proposals(graph.size(), ir::kNone);
  for (Node node = graph.size() - 1; node >= 0; --node) {
    const int64_t path = paths[node] + weight(node);
    for (const Node earlier : predecessors_[node]) {
      if (path < paths[earlier]) continue;
      paths[earlier] = path;
      proposals[earlier] = node;
    }
  }

  for (Node node = 0; node < graph.size(); ++node) {
    Node accepted = ir::kNone;
    for (const Node earlier : predecessors_[node]) {
      if (proposals[earlier] == node && (accepted == ir::kNone || paths[earlier] >= paths[accepted]))
        accepted = earlier;
    }
    paths[node] = weight(node) + (accepted == ir::kNone ? 0 : paths[accepted]);  // now of its chain so far
    if (accepted == ir::kNone) {
      links_[node].chain = count();
      ends_.push_back({node, node});
    } else {
      links_[accepted].next = node;
      links_[node].chain = chain_of(accepted);
      ends_[chain_of(node)].last = node;
      ++ends_[chain_of(node)].length;
    }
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
