#include "check/order/fences.h"

#include <algorithm>

#include "base/sorted.h"

namespace flowverify::check {

Fences::Nearest::Nearest(const EventGraph& graph, const Adjacency& neighbours, bool looks_back, Reach reach)
    : set_of_(graph.size()) {
  Bulk<int32_t> passed_on(graph.size());  // the set that each node hands to those behind it
  std::vector<int32_t> sets;
  for (Node step = 0; step < graph.size(); ++step) {
    const Node node = looks_back ? step : graph.size() - 1 - step;
    sets.clear();
    for (const Node other : neighbours[node]) {
      if (passed_on[other] != 0) sets.push_back(passed_on[other]);
    }
    passed_on[node] = set_of_[node] = merge(sets);
    const trace::Event::Kind kind = graph.event(node).kind;
    if (kind == trace::Event::Kind::kSystemFence ||
        (kind == trace::Event::Kind::kDeviceFence && reach == Reach::kDevice)) {
      passed_on[node] = static_cast<int32_t>(sets_.size());
      sets_.push_back({node});
    }
  }
}

// A fence that lies beyond another of the result is left out, or the sets would grow with every `sync`.
int32_t Fences::Nearest::merge(std::vector<int32_t>& sets) {
  sort_without_repeats(sets);
  if (sets.size() <= 1) return sets.empty() ? 0 : sets.front();
  std::vector<Node> all;
  for (const int32_t set : sets) all.insert(all.end(), sets_[set].begin(), sets_[set].end());
  sort_without_repeats(all);
  std::vector<int32_t> beyond;
  beyond.reserve(all.size());
  for (const Node fence : all) beyond.push_back(set_of_[fence]);
  sort_without_repeats(beyond);
  for (const int32_t set : beyond)
    std::erase_if(all, [&](Node fence) { return std::ranges::binary_search(sets_[set], fence); });
  for (const int32_t set : sets) {
    if (sets_[set] == all) return set;
  }
  sets_.push_back(std::move(all));
  return static_cast<int32_t>(sets_.size()) - 1;
}

Fences::Fences(const EventGraph& graph) {
  const Adjacency predecessors = Adjacency::predecessors(graph.size(), graph.local_edges(), {});
  const Adjacency successors = predecessors.reversed();
  for (const Reach reach : {Reach::kSystem, Reach::kDevice}) {
    if (reach == Reach::kDevice && !graph.has(trace::Event::Kind::kDeviceFence)) break;
    before_.emplace_back(graph, predecessors, true, reach);
    after_.emplace_back(graph, successors, false, reach);
  }
}

}  // namespace flowverify::check
