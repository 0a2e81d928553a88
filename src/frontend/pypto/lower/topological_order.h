#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// An operation, or the calls that run together, by the tensors and tokens that it reads and writes.
struct Node {
  Magic magic = 0;
  bool early = false;  // it goes before all that it does not depend on
  std::vector<Magic> reads;
  std::vector<Magic> writes;
};

Node node_of(const Operation& operation);  // by its operands and tokens alone

struct Schedule {
  std::vector<size_t> order;    // of all the nodes
  std::optional<size_t> cycle;  // one that depends on itself
};

// Writers before readers, and otherwise by magic, which is the order that the kernel made them in. So the
// order in which a stage lists its operations does not matter.
Schedule schedule(const std::vector<Node>& nodes);

}  // namespace flowverify::pypto
