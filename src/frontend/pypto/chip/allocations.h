#pragma once

// The tensors that a root's calls hand to each other through the workspace.

#include <cstddef>
#include <optional>
#include <vector>

#include "frontend/pypto/read/callees.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto::chip {

// The tensors of one raw tensor, and of those that are other shapes of it.
struct Allocation {
  struct Use {
    size_t call = 0;     // a position in Workspace::calls
    size_t operand = 0;  // of that call, with the inputs counted first
    const LogicalTensor* tensor = nullptr;
    bool writes = false;
    ByteRange part;  // counted from the first byte of the raw tensor
  };
  std::vector<Use> uses;  // in the order of their calls; the first is a write

  // A leaf may write its output over the part of an input that it has read. The two are then one `family`,
  // which is named by the position of its first member, and the output starts `offset` bytes into its
  // storage.
  size_t family = 0;
  int64_t offset = 0;
  std::optional<size_t> replaced_operand;  // that input, of the call that first writes it

  const LogicalTensor& tensor() const { return *uses.front().tensor; }
};

struct Workspace {
  std::vector<const Operation*> calls;  // each after those that it depends on
  std::vector<Allocation> allocations;  // in the order of their first writes
};

// Incasts and outcasts are left out, and so are tokens, which no instruction writes.
Workspace workspace_of(const Function& root, const Callees& callees);

}  // namespace flowverify::pypto::chip
