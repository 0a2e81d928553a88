#pragma once

// An abstract device: the state that a protocol can be in, and the moves from one state to the next. This is
// the memory model, said operationally. It uses nothing of the product.

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "steps.h"

namespace flowverify::judge {

struct State {
  StepSet issued;
  StepSet finished;  // also has the steps that a load has ruled out, which are never issued
  StepSet fenced;    // the puts and signals in flight that a fence has covered
  // The first step of each pair cannot finish before the second, for a fence or as a quiet. They are sorted.
  std::vector<std::pair<uint8_t, uint8_t>> behind;
  std::array<int8_t, kCounterWords> counters{};
  std::array<int8_t, kCounterWords> asked{};  // the most that a wait asked for since the counter was lowered
  std::array<int8_t, kMailWords> mail{};

  bool operator==(const State&) const = default;
};

struct HashOfState {
  size_t operator()(const State& state) const;
};

inline bool uses_counter(const Step& step) {
  return is_signal(step.kind) || is_wait(step.kind) || step.kind == Op::Kind::kZero;
}

class Machine {
 public:
  explicit Machine(Unrolled program)
      : steps_(std::move(program.steps)), parties_(std::move(program.parties)) {}

  const std::vector<Step>& steps() const { return steps_; }

  bool can_issue(const State& state, size_t step) const;
  void issue(State& state, size_t step) const;

  bool can_finish(const State& state, size_t step) const;
  void finish(State& state, size_t step) const;
  // Finishes a load, which gives `value`.
  void finish_load(State& state, size_t step, int value) const;

 private:
  bool all_have_come(const State& state, const Step& step) const;

  std::vector<Step> steps_;
  std::vector<Party> parties_;
};

}  // namespace flowverify::judge
