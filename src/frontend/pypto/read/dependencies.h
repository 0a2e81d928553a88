#pragma once

// Which groups of a function's operations wait for which. A group waits until all the writers of what it
// reads have finished, as a leaf does on the device.

#include <cstddef>
#include <span>
#include <unordered_map>
#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// Its vertices are the groups, by their numbers, and then the tensors and tokens.
class Dependencies {
 public:
  struct Edge {
    size_t from = 0;
    const Operation* reader = nullptr;  // in the group that the edge leads to; null if it leads to a tensor
  };

  static Dependencies of_operations(const Function& function);
  static Dependencies of_subgraphs(const Function& function);

  size_t size() const { return edges_into_.size(); }
  size_t group_of(size_t operation) const { return group_of_[operation]; }
  std::optional<size_t> vertex_of(Magic tensor) const;
  std::span<const Edge> edges_into(size_t vertex) const { return edges_into_[vertex]; }

  // Each vertex comes after all that it waits for. Those on or behind a cycle are left out.
  std::span<const size_t> order() const { return order_; }

  // For each group on one cycle, the operation that waits for the next group. Empty if there is no cycle.
  std::vector<const Operation*> cycle() const;

 private:
  Dependencies(const Function& function, std::vector<size_t> group_of, size_t groups);
  void sort();

  std::vector<size_t> group_of_;
  std::unordered_map<Magic, size_t> vertices_;
  std::vector<std::vector<Edge>> edges_into_;
  std::vector<size_t> order_;
};

}  // namespace flowverify::pypto
