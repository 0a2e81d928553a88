#pragma once

// Builds integer expressions in a normal form, and proves simple facts about them. A proof that fails says
// nothing: callers then take the slow way, which is always right.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ir/expr.h"
#include "tensor/dims.h"

namespace flowverify::pypto {

using ir::ExprId;
using Extents = std::vector<ExprId>;

class Algebra {
 public:
  ir::Exprs& exprs() { return exprs_; }

  ExprId constant(int64_t value) { return exprs_.constant(value); }
  std::optional<int64_t> value_of(ExprId id) const { return exprs_.constant_value(id); }

  // Sums that differ only in their order or grouping get one id.
  ExprId add(ExprId a, ExprId b) { return combine(a, 1, b); }
  ExprId sub(ExprId a, ExprId b) { return combine(a, -1, b); }
  ExprId mul(ExprId a, ExprId b);
  ExprId min(ExprId a, ExprId b);
  ExprId max(ExprId a, ExprId b);
  ExprId clamp(ExprId value, ExprId most) { return min(max(value, constant(0)), most); }
  ExprId product(const Extents& factors);

  Extents add(const Extents& a, const Extents& b);
  Extents sub(const Extents& a, const Extents& b);
  Extents constants(const Dims& values);
  Extents zeros(size_t count) { return Extents(count, constant(0)); }

  bool proves_at_most(ExprId a, ExprId b);
  std::optional<int64_t> upper_bound(ExprId id);

 private:
  struct Sum {
    std::vector<std::pair<ExprId, int64_t>> terms;  // each with its factor, sorted
    int64_t constant = 0;
  };
  struct Range {
    std::optional<int64_t> least;
    std::optional<int64_t> most;
  };
  struct Facts {
    Sum sum;
    Range range;
  };

  static std::optional<Sum> sum_of(const Sum& a, int64_t factor, const Sum& b);
  ExprId combine(ExprId a, int64_t factor, ExprId b);
  ExprId build(const Sum& sum);
  Range range_of(const Sum& sum) const;
  Facts derive(ExprId id) const;
  const Facts& facts(ExprId id);
  bool proves_not_negative(const Sum& sum, int& steps);

  ir::Exprs exprs_;
  std::vector<Facts> facts_;  // of the first expressions
};

}  // namespace flowverify::pypto
