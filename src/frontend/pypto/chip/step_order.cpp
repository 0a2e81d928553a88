#include "frontend/pypto/chip/step_order.h"

#include <map>
#include <utility>

#include "frontend/pypto/chip/order_program.h"

namespace flowverify::pypto::chip {
namespace {

using After = OrderProgram::After;

After joined(After a, const After& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// Writes each step down as a statement, in the order of the list.
class PipeWriter {
 public:
  PipeWriter(const Leaf& leaf, const Chip& chip)
      : chip_(chip), counters_(counters_for(leaf)), program_(std::ssize(counters_)) {
    // A barrier for a whole core also holds back the pipes that have had no step yet.
    for (const Step& step : leaf.steps) {
      pipes_[step.start];
      pipes_[step.end];
    }
  }

  ir::StatementId add(const Step& step) {
    switch (step.kind) {
      case Step::Kind::kInstruction: return add_instruction(step);
      case Step::Kind::kSet: return add_set(step);
      case Step::Kind::kWait: return add_wait(step);
      case Step::Kind::kBarrier: break;
    }
    return add_barrier(step.start);
  }

  OrderProgram take() && { return std::move(program_); }

 private:
  struct Counter {
    int64_t index = 0;
    int64_t waits = 0;  // so far
  };
  struct PipeState {
    After gate;     // what must have happened before the pipe starts another step
    After running;  // what it has started since, and may not have ended
  };

  static std::map<Flag, Counter> counters_for(const Leaf& leaf) {
    std::map<Flag, Counter> counters;
    for (const Step& step : leaf.steps) {
      for (const Flag& flag : step.flags) counters.try_emplace(flag, Counter{std::ssize(counters)});
    }
    return counters;
  }

  // All that the pipe has done so far. The caller makes a statement that stands for it from now on.
  static After drained(PipeState& pipe) { return joined(std::exchange(pipe.running, {}), pipe.gate); }

  ir::StatementId add_instruction(const Step& step) {
    PipeState& start = pipes_[step.start];
    PipeState& end = pipes_[step.end];
    if (chip_.runs_in_order(step.start) && !start.running.empty())
      start.gate = {program_.work(drained(start))};
    if (&end != &start) end.gate = {program_.work(joined(end.gate, start.gate))};
    return end.running.emplace_back(program_.work(start.gate));
  }

  // A set fires when all before it on its pipe has ended, but it holds nothing back.
  ir::StatementId add_set(const Step& step) {
    PipeState& pipe = pipes_[step.start];
    for (const Flag& flag : step.flags)
      pipe.running = {program_.add_one(counters_.at(flag).index, drained(pipe))};
    return pipe.running.front();
  }

  // Each wait consumes one set, so the nth wait for a flag needs n of them.
  ir::StatementId add_wait(const Step& step) {
    PipeState& pipe = pipes_[step.start];
    for (const Flag& flag : step.flags) {
      Counter& counter = counters_.at(flag);
      pipe.gate = {program_.wait(counter.index, ++counter.waits, pipe.gate)};
    }
    return pipe.gate.front();
  }

  ir::StatementId add_barrier(const Pipe& named) {
    std::vector<PipeState*> held;
    After before;
    for (auto& [pipe, state] : pipes_) {
      if (pipe.core != named.core || (pipe.kind != named.kind && named.kind != PipeKind::kAll)) continue;
      held.push_back(&state);
      before = joined(std::move(before), drained(state));
    }
    const ir::StatementId barrier = program_.work(std::move(before));
    for (PipeState* state : held) state->gate = {barrier};
    return barrier;
  }

  const Chip& chip_;
  std::map<Flag, Counter> counters_;
  std::map<Pipe, PipeState> pipes_;
  OrderProgram program_;
};

}  // namespace

StepOrder StepOrder::of_pipes(const Leaf& leaf, const Chip& chip, const frontend::OrderJudge& judge) {
  StepOrder result;
  PipeWriter writer(leaf, chip);
  for (const Step& step : leaf.steps) result.statements_.push_back(writer.add(step));
  result.order_ = std::move(writer).take().judged_by(judge);
  return result;
}

StepOrder StepOrder::of_dependencies(const Leaf& leaf, const frontend::OrderJudge& judge) {
  StepOrder result;
  OrderProgram program;
  for (const Step& step : leaf.steps) {
    After after;
    // Only in a cycle, which the run of the program reports, is a maker listed later.
    const auto follow = [&](size_t maker) {
      if (maker < result.statements_.size()) after.push_back(result.statements_[maker]);
    };
    for (const Input& input : step.inputs) {
      for (const Maker& maker : input.makers) follow(maker.step);
    }
    for (const size_t maker : step.token_makers) follow(maker);
    result.statements_.push_back(program.work(std::move(after)));
  }
  result.order_ = std::move(program).judged_by(judge);
  return result;
}

}  // namespace flowverify::pypto::chip
