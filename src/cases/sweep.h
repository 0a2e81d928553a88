#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "base/error.h"
#include "cases/case.h"

namespace flowverify::cases {

// Replaces each case with one for each value. `set` gives a case its value, and returns a label for that.
template <class Value, class Set>
void multiply(std::vector<Case>& cases, const std::vector<Value>& values, Set set) {
  if (values.empty()) return;
  if (cases.size() * values.size() > limits::kCases) {
    refuse("{}: its sweeps make more than {} cases", cases[0].file, limits::kCases);
  }
  std::vector<Case> product;
  for (const Case& spec : cases) {
    for (const Value& value : values) {
      const std::string label = set(product.emplace_back(spec), value);
      if (values.size() > 1) product.back().name += "-" + label;
    }
  }
  cases = std::move(product);
}

inline std::string set_ranks_of_sweep(Case& spec, int ranks) {
  spec.ranks = ranks;
  return fmt::format("ranks={}", ranks);
}

inline std::string set_seed_of_sweep(Case& spec, uint64_t seed) {
  spec.seed = seed;
  return fmt::format("seed={}", seed);
}

}  // namespace flowverify::cases
