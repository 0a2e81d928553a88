#include "frontend/pypto/chip/origins.h"

#include <set>

#include "frontend/pypto/chip/opcode_facts.h"

namespace flowverify::pypto::chip {

Origins::Origins(std::span<const Function* const> functions) {
  for (const Function* function : functions) {
    for (const Operation& operation : function->operations) {
      if (allocates(operation)) continue;
      for (const Magic output : operation.outputs) producers_[output].push_back(&operation);
    }
  }
}

std::vector<Origins::Origin> Origins::of(Magic tensor) const {
  std::vector<Origin> origins;
  std::vector<Magic> pending = {tensor};
  std::set<Magic> renamed;
  while (!pending.empty()) {
    const Magic next = pending.back();
    pending.pop_back();
    const auto found = producers_.find(next);
    if (found == producers_.end()) {
      origins.push_back({next});
      continue;
    }
    for (const Operation* producer : found->second) {
      if (!only_renames(*producer)) {
        origins.push_back({next, producer});
        continue;
      }
      for (const Magic input : producer->inputs) {
        if (input != tensor && renamed.insert(input).second) pending.push_back(input);
      }
    }
  }
  return origins;
}

}  // namespace flowverify::pypto::chip
