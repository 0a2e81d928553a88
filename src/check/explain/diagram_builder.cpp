#include "check/explain/diagram_builder.h"

#include <algorithm>

namespace flowverify::check {

int DiagramBuilder::step(EventRef event) {
  if (const auto known = steps_.find({event.rank, event.event}); known != steps_.end()) return known->second;
  diagram_.steps.push_back({describer_.site(event), describer_.label(event)});
  return steps_.emplace(std::pair(event.rank, event.event), diagram_.steps.size() - 1)->second;
}

int DiagramBuilder::absent_step(Site site, std::string label) {
  const int32_t rank = site.rank;
  diagram_.steps.push_back({std::move(site), std::move(label)});
  return steps_.emplace(std::pair(rank, INT32_MAX), diagram_.steps.size() - 1)->second;
}

void DiagramBuilder::blame(int step, std::string label) {
  diagram_.steps[step].at_fault = true;
  if (!label.empty()) diagram_.steps[step].label = std::move(label);
}

void DiagramBuilder::link(int from, int to, Diagram::Link link) {
  const auto same = [&](const Diagram::Edge& edge) { return edge.from == from && edge.to == to; };
  if (from != to && std::none_of(diagram_.edges.begin(), diagram_.edges.end(), same)) {
    diagram_.edges.push_back({from, to, link});
  }
}

void DiagramBuilder::link(EventRef from, EventRef to, Diagram::Link link) {
  const int first = step(from);
  this->link(first, step(to), link);
}

Diagram DiagramBuilder::finish() const {
  Diagram sorted;
  std::vector<int> positions(diagram_.steps.size());
  for (const auto& [event, step] : steps_) {
    positions[step] = static_cast<int>(sorted.steps.size());
    sorted.steps.push_back(diagram_.steps[step]);
  }
  for (const Diagram::Edge& edge : diagram_.edges) {
    sorted.edges.push_back({positions[edge.from], positions[edge.to], edge.link});
  }
  return sorted;
}

}  // namespace flowverify::check
