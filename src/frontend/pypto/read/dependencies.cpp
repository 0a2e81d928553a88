#include "frontend/pypto/read/dependencies.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace flowverify::pypto {

Dependencies Dependencies::of_operations(const Function& function) {
  std::vector<size_t> own(function.operations.size());
  std::iota(own.begin(), own.end(), 0);
  return {function, std::move(own), function.operations.size()};
}

Dependencies Dependencies::of_subgraphs(const Function& function) {
  std::unordered_map<int64_t, size_t> numbers;
  std::vector<size_t> groups;
  groups.reserve(function.operations.size());
  for (const Operation& operation : function.operations) {
    groups.push_back(numbers.try_emplace(operation.subgraph, numbers.size()).first->second);
  }
  return {function, std::move(groups), numbers.size()};
}

Dependencies::Dependencies(const Function& function, std::vector<size_t> group_of, size_t groups)
    : group_of_(std::move(group_of)), edges_into_(groups) {
  const auto vertex = [&](Magic tensor) {
    const auto [known, is_new] = vertices_.try_emplace(tensor, size());
    if (is_new) edges_into_.emplace_back();
    return known->second;
  };
  std::set<std::pair<size_t, size_t>> writes;  // each tensor with a group that writes it
  for (size_t i = 0; i < group_of_.size(); ++i) {
    const Operation& operation = function.operations[i];
    for (const auto* written : {&operation.outputs, &operation.tokens_out}) {
      for (const Magic magic : *written) {
        const size_t tensor = vertex(magic);
        if (writes.emplace(tensor, group_of_[i]).second) edges_into_[tensor].push_back({group_of_[i]});
      }
    }
  }

  // A group that writes a part of what it reads waits for the other writers alone. Two such groups are a
  // cycle already, so further ones need no edges.
  std::unordered_map<size_t, std::set<size_t>> updaters;
  for (size_t i = 0; i < group_of_.size(); ++i) {
    const Operation& operation = function.operations[i];
    const size_t group = group_of_[i];
    for (const auto* read : {&operation.inputs, &operation.tokens_in}) {
      for (const Magic magic : *read) {
        const size_t tensor = vertex(magic);
        if (!writes.contains({tensor, group})) {
          edges_into_[group].push_back({tensor, &operation});
          continue;
        }
        const bool in_place = std::ranges::count(operation.outputs, magic) > 0;
        if (in_place || edges_into_[tensor].size() == 1) continue;
        if (updaters[tensor].size() == 2 || !updaters[tensor].insert(group).second) continue;
        for (const Edge& writer : edges_into_[tensor]) {
          if (writer.from != group) edges_into_[group].push_back({writer.from, &operation});
        }
      }
    }
  }
  sort();
}

void Dependencies::sort() {
  std::vector<std::vector<size_t>> followers(size());
  std::vector<size_t> awaited(size());
  for (size_t vertex = 0; vertex < size(); ++vertex) {
    for (const Edge& edge : edges_into_[vertex]) followers[edge.from].push_back(vertex);
    awaited[vertex] = edges_into_[vertex].size();
    if (awaited[vertex] == 0) order_.push_back(vertex);
  }
  for (size_t next = 0; next < order_.size(); ++next) {
    for (const size_t follower : followers[order_[next]]) {
      if (--awaited[follower] == 0) order_.push_back(follower);
    }
  }
}

std::optional<size_t> Dependencies::vertex_of(Magic tensor) const {
  const auto found = vertices_.find(tensor);
  return found == vertices_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<const Operation*> Dependencies::cycle() const {
  if (order_.size() == size()) return {};
  std::vector<bool> stuck(size(), true);
  for (const size_t vertex : order_) stuck[vertex] = false;
  const auto edge_into = [&](size_t vertex) {
    return *std::ranges::find_if(edges_into_[vertex], [&](const Edge& edge) { return stuck[edge.from]; });
  };

  // A stuck vertex waits for another, so a walk along such edges comes back to one that it has seen.
  size_t start = std::find(stuck.begin(), stuck.end(), true) - stuck.begin();
  for (std::vector<bool> seen(size()); !seen[start]; start = edge_into(start).from) seen[start] = true;

  std::vector<const Operation*> readers;
  size_t vertex = start;
  do {
    const Edge edge = edge_into(vertex);
    if (edge.reader != nullptr) readers.push_back(edge.reader);
    vertex = edge.from;
  } while (vertex != start);
  return readers;
}

}  // namespace flowverify::pypto
