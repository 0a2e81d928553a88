#include "check/order/chains.h"

#include <algorithm>

namespace flowverify::check {
namespace {

// Chains follow the heaviest paths. Events that block their agent weigh most, so that each agent's fall on
// one chain. Events with many edges come next, since they cost most to search through.
int64_t weight_of(const ir::Program& program, const trace::Event& event, size_t edges) {
  using Kind = trace::Event::Kind;
  const bool blocks = event.kind != Kind::kJoin && event.kind != Kind::kSignal && !event.async;
  const int64_t blocking = program.order == ir::Order::kSequential ? int64_t{1} << 30 : 2;
  return 1 + static_cast<int64_t>(edges) + (blocks ? blocking : 0);
}

}  // namespace

// The first pass goes backwards, and each node picks the successor from which the heaviest path starts. The
// second goes forwards. If several nodes picked one successor, it joins the chain that weighs most so far.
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
    // From here on, `paths` holds the weight of the node's chain up to the node.
    paths[node] = weight(node) + (accepted == ir::kNone ? 0 : paths[accepted]);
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
