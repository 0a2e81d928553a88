#pragma once

// The nearest memory fences before and after each node, in the order of its rank's own program.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/event_graph.h"

namespace flowverify::check {

// Which fences count. Between agents of one rank any does, and between ranks only those of system scope.
enum class Reach : uint8_t { kDevice, kSystem };

class Fences {
 public:
  explicit Fences(const EventGraph& graph);

  // There may be several, since agents fork and meet.
  std::span<const Node> before(Node node, Reach reach) const { return table(before_, reach).of(node); }
  std::span<const Node> after(Node node, Reach reach) const { return table(after_, reach).of(node); }

 private:
  class Nearest {
   public:
    // `neighbours` leads in the direction in which fences are looked for.
    Nearest(const EventGraph& graph, const Adjacency& neighbours, bool looks_back, Reach reach);
    std::span<const Node> of(Node node) const { return sets_[set_of_[node]]; }

   private:
    int32_t merge(std::vector<int32_t>& sets);

    Bulk<int32_t> set_of_;
    std::vector<std::vector<Node>> sets_{{}};
  };

  static const Nearest& table(const std::vector<Nearest>& tables, Reach reach) {
    return reach == Reach::kSystem ? tables.front() : tables.back();
  }

  // The second of each is left out if there is no fence of device scope.
  std::vector<Nearest> before_;
  std::vector<Nearest> after_;
};

}  // namespace flowverify::check
