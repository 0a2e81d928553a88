#include "frontend/pypto/chip/order_program.h"

#include <algorithm>
#include <utility>

namespace flowverify::pypto::chip {

OrderProgram::OrderProgram(int64_t counters)
    : builder_({.order = ir::Order::kDataflow, .files = {""}, .groups = {{"rank", {{0}}}}}),
      scratch_(builder_.new_buffer({.name = "scratch"})),
      counters_(
          builder_.new_buffer({.name = "flags", .kind = ir::Buffer::Kind::kCounters, .type = DType::kI32})) {
  const auto declare = [&](ir::BufferId buffer, int64_t size) {
    builder_.append({ir::Declare{buffer, std::vector{builder_.program.exprs.constant(size)}, ir::kZeroFill}});
    builder_.new_token();
  };
  declare(scratch_, 1);
  declare(counters_, std::max<int64_t>(counters, 1));
}

// Each statement gives the token that has its own number.
ir::StatementId OrderProgram::append(ir::Action action, After after) {
  return builder_.append(
      {.action = std::move(action), .after = std::move(after), .gives = {builder_.new_token()}});
}

ir::Region OrderProgram::cell(int64_t counter) {
  return {.buffer = counters_, .axes = {{.offset = builder_.program.exprs.constant(counter)}}};
}

// A Clear is the simplest statement that is an event of its own.
ir::StatementId OrderProgram::work(After after) {
  return append(ir::Clear{{.buffer = scratch_}}, std::move(after));
}

ir::StatementId OrderProgram::add_one(int64_t counter, After after) {
  ir::Exprs& exprs = builder_.program.exprs;
  return append(ir::Signal{.counters = cell(counter), .peer = exprs.constant(0), .value = exprs.constant(1)},
                std::move(after));
}

ir::StatementId OrderProgram::wait(int64_t counter, int64_t at_least, After after) {
  return append(ir::Wait{.counters = cell(counter), .value = builder_.program.exprs.constant(at_least)},
                std::move(after));
}

std::unique_ptr<frontend::ProvedOrder> OrderProgram::judged_by(const frontend::OrderJudge& judge) && {
  return judge(std::move(builder_.program));
}

}  // namespace flowverify::pypto::chip
