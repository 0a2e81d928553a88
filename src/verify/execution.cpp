#include "verify/execution.h"

#include <algorithm>

namespace flowverify::verify {
namespace {

class ObserverList final : public interp::Observer {
 public:
  explicit ObserverList(std::vector<interp::Observer*> observers) : observers_(std::move(observers)) {}

  bool wants(ir::StatementId statement) const override {
    return std::any_of(observers_.begin(), observers_.end(),
                       [&](auto* one) { return one->wants(statement); });
  }

  void saw(const interp::Step& step, const trace::Trace& so_far) override {
    for (interp::Observer* one : observers_) {
      if (one->wants(step.statement)) one->saw(step, so_far);
    }
  }

 private:
  std::vector<interp::Observer*> observers_;
};

}  // namespace

Execution Executor::run(std::shared_ptr<const ir::Program> program,
                        std::vector<interp::Observer*> observers) const {
  ObserverList list(std::move(observers));
  Execution execution{.program = std::move(program)};
  execution.arguments = arguments_for(*execution.program, inputs);
  execution.outcome = interp::run(*execution.program, execution.arguments, fabric, {max_steps, &list});
  return execution;
}

std::vector<const ir::Region*> regions_written(const ir::Statement& statement) {
  std::vector<const ir::Region*> regions;
  if (const auto* compute = std::get_if<ir::Compute>(&statement.action)) {
    for (const ir::Region& output : compute->outputs) regions.push_back(&output);
  } else if (const auto* transfer = std::get_if<ir::Transfer>(&statement.action)) {
    if (transfer->kind == ir::Transfer::Kind::kGet) regions.push_back(&transfer->local);
  }
  return regions;
}

trace::ScopeId call_around(const ir::Program& program, const trace::Trace& trace, trace::ScopeId scope) {
  trace::ScopeId outermost = ir::kNone;
  for (; scope != ir::kNone; scope = trace.scopes[scope].parent) {
    const ir::StatementId statement = trace.scopes[scope].statement;
    if (statement != ir::kNone && std::holds_alternative<ir::Call>(program.statements[statement].action)) {
      outermost = scope;
    }
  }
  return outermost;
}

const ir::Body& body_called(const ir::Program& program, const trace::Trace& trace, trace::ScopeId call) {
  return program.bodies[std::get<ir::Call>(program.statements[trace.scopes[call].statement].action).body];
}

int launch_of(const trace::Trace& trace, trace::ScopeId scope) {
  while (trace.scopes[scope].parent != ir::kNone) scope = trace.scopes[scope].parent;
  return static_cast<int>(trace.scopes[scope].index);
}

}  // namespace flowverify::verify
