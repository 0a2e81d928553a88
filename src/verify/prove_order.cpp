#include "verify/prove_order.h"

#include <limits>
#include <utility>
#include <vector>

#include "check/order/happens_before.h"
#include "fabric/fabric.h"
#include "interp/run.h"

namespace flowverify::verify {
namespace {

trace::Trace trace_of_one_rank(const ir::Program& program) {
  trace::Trace trace;
  const std::vector<interp::Arguments> launches(1);
  fabric::run_in_process(1, [&](fabric::Fabric& fabric) {
    trace = interp::run(program, launches, fabric, {.max_steps = std::numeric_limits<int64_t>::max()}).trace;
  });
  return trace;
}

class OrderOfRun final : public frontend::ProvedOrder {
 public:
  explicit OrderOfRun(ir::Program program)
      : program_(std::move(program)),
        trace_(trace_of_one_rank(program_)),
        graph_({&trace_, 1}),
        counters_(graph_),
        order_(program_, graph_, &counters_),
        nodes_(program_.statements.size(), ir::kNone) {
    for (trace::EventId event = 0; event < std::ssize(trace_.events); ++event) {
      const ir::StatementId statement = trace_.events[event].statement;
      if (statement != ir::kNone) nodes_[statement] = graph_.node({0, event});
    }
  }

  bool finishes(ir::StatementId statement) const override { return nodes_[statement] != ir::kNone; }

  bool precedes(ir::StatementId a, ir::StatementId b) override {
    return a != b && order_.happens_before(nodes_[a], nodes_[b]);
  }

 private:
  const ir::Program program_;
  const trace::Trace trace_;
  const check::EventGraph graph_;
  const check::Counters counters_;
  check::Order order_;
  std::vector<check::Node> nodes_;  // by statement, that of its last event
};

}  // namespace

std::unique_ptr<frontend::ProvedOrder> prove_order(ir::Program program) {
  return std::make_unique<OrderOfRun>(std::move(program));
}

}  // namespace flowverify::verify
