#include "frontend/pypto/lower/topological_order.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace flowverify::pypto {

Node node_of(const Operation& operation) {
  Node node{.magic = operation.magic, .reads = operation.inputs, .writes = operation.outputs};
  node.reads.insert(node.reads.end(), operation.tokens_in.begin(), operation.tokens_in.end());
  node.writes.insert(node.writes.end(), operation.tokens_out.begin(), operation.tokens_out.end());
  return node;
}

Schedule schedule(const std::vector<Node>& nodes) {
  std::vector<size_t> starts(nodes.size());
  std::iota(starts.begin(), starts.end(), 0);
  std::stable_sort(starts.begin(), starts.end(),
                   [&](size_t a, size_t b) { return nodes[a].magic < nodes[b].magic; });

  struct Writers {
    std::vector<size_t> nodes;
    size_t done = 0;  // so many of the first are in the order already
  };
  std::unordered_map<Magic, Writers> writers;
  for (const size_t node : starts) {
    for (const Magic written : nodes[node].writes) writers[written].nodes.push_back(node);
  }
  std::stable_partition(starts.begin(), starts.end(), [&](size_t node) { return nodes[node].early; });

  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(nodes.size(), Mark::kNew);
  Schedule result;

  // A node that updates a tensor follows only the writers before it.
  const auto next_writer = [&](size_t reader, Magic read) -> std::optional<size_t> {
    Writers& of = writers[read];
    while (of.done < of.nodes.size() && marks[of.nodes[of.done]] == Mark::kDone) ++of.done;
    if (of.done == of.nodes.size() || of.nodes[of.done] == reader) return std::nullopt;
    const size_t writer = of.nodes[of.done];
    if (marks[writer] == Mark::kNew) return writer;
    if (!result.cycle) result.cycle = reader;
    return std::nullopt;
  };

  struct Visit {
    size_t node = 0;
    size_t read = 0;
  };
  std::vector<Visit> path;
  const auto enter = [&](size_t node) {
    marks[node] = Mark::kOpen;
    path.push_back({node});
  };
  for (const size_t start : starts) {
    if (marks[start] == Mark::kNew) enter(start);
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::vector<Magic>& reads = nodes[visit.node].reads;
      if (visit.read == reads.size()) {
        marks[visit.node] = Mark::kDone;
        result.order.push_back(visit.node);
        path.pop_back();
      } else if (const auto writer = next_writer(visit.node, reads[visit.read])) {
        enter(*writer);
      } else {
        ++visit.read;
      }
    }
  }
  return result;
}

}  // namespace flowverify::pypto
