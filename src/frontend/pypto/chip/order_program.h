#pragma once

// States an order as a program, so that the engine can judge it. The program computes nothing: its statements
// stand for pieces of work, and its counters for flags.

#include <cstdint>
#include <memory>
#include <vector>

#include "frontend/order_judge.h"
#include "ir/builder.h"

namespace flowverify::pypto::chip {

class OrderProgram {
 public:
  using After = std::vector<ir::StatementId>;  // earlier statements that must have finished first

  explicit OrderProgram(int64_t counters = 0);

  ir::StatementId work(After after);
  ir::StatementId add_one(int64_t counter, After after);
  ir::StatementId wait(int64_t counter, int64_t at_least, After after);

  std::unique_ptr<frontend::ProvedOrder> judged_by(const frontend::OrderJudge& judge) &&;

 private:
  ir::StatementId append(ir::Action action, After after);
  ir::Region cell(int64_t counter);

  ir::Builder builder_;
  ir::BufferId scratch_ = ir::kNone;
  ir::BufferId counters_ = ir::kNone;
};

}  // namespace flowverify::pypto::chip
