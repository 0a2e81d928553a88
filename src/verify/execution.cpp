#include "verify/execution.h"

#include <algorithm>

#include "verify/coverage.h"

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

Execution Executor::run(std::shared_ptr<const ir::Program> program, std::vector<interp::Observer*> observers,
                        trace::Steering steering) const {
  ObserverList list(std::move(observers));
  Execution execution{.program = std::move(program), .steering = std::move(steering)};
  execution.arguments = cases::arguments_for(*execution.program, inputs);
  execution.outcome = interp::run(*execution.program, execution.arguments, fabric,
                                  {max_steps, &list, golden_elements, execution.steering, distances});
  if (coverage != nullptr) coverage->add(*execution.program, execution.outcome);
  return execution;
}

}  // namespace flowverify::verify
