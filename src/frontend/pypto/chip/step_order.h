#pragma once

// Which steps of a leaf come before which, on every run of it.

#include <cstddef>
#include <memory>
#include <vector>

#include "frontend/order_judge.h"
#include "frontend/pypto/chip/leaf.h"

namespace flowverify::pypto::chip {

class StepOrder {
 public:
  // The order that the leaf's flags and barriers give. Each pipe is a thread of control that starts its steps
  // in the order of the list, and each flag is a counter.
  static StepOrder of_pipes(const Leaf& leaf, const Chip& chip, const frontend::OrderJudge& judge);

  // The order that any schedule must keep, in which an instruction follows only those that make its inputs.
  static StepOrder of_dependencies(const Leaf& leaf, const frontend::OrderJudge& judge);

  bool finishes(size_t step) const { return order_->finishes(statements_[step]); }
  bool precedes(size_t a, size_t b) const { return order_->precedes(statements_[a], statements_[b]); }

 private:
  std::vector<ir::StatementId> statements_;  // by step
  std::unique_ptr<frontend::ProvedOrder> order_;
};

}  // namespace flowverify::pypto::chip
