#pragma once

// The history of each counter in the run, cut into epochs.
//
// An epoch is a run of adds, or of sets to one value: signals whose order among themselves does not matter.
// The analysis supposes that every schedule goes through the run's epochs in turn, and releases each wait
// from the same epoch as the run did. From that it works out happens-before, and `find_clash` then tests
// that no use of a counter can leave its epoch. docs/analysis.md says why this is not circular.

#include <cstdint>
#include <span>
#include <vector>

#include "check/order/event_graph.h"

namespace flowverify::check {

// A wait that resets is two uses: the wait, then a set to 0.
struct Use {
  using Kind = trace::CounterUse::Kind;
  const trace::CounterUse* source = nullptr;
  int64_t value = 0;
  int64_t level = 0;  // of the counter, after this use
  Node node = ir::kNone;
  int32_t rank = 0;
  // For a finished wait, the epoch that released it: the earliest since which its condition has held.
  int32_t opening = 0;
  Kind kind = Kind::kAdd;

  EventRef ref() const { return {rank, source->event}; }
  bool waits() const { return kind == Kind::kWaitAtLeast || kind == Kind::kWaitEqual; }
  bool satisfied_by(int64_t held) const { return kind == Kind::kWaitEqual ? held == value : held >= value; }
};

struct Epoch {
  std::span<const Use> uses;  // its signals, and the waits that finished before the next epoch began
  int64_t base = 0;           // the counter's level before it
  int64_t top = 0;            // the counter's level after it
  int64_t peak = 0;           // the highest level in this epoch or an earlier one
  int32_t generation = 0;     // the latest epoch up to this one that lowered the counter, or 0
  bool sets = true;
};

struct Counter {
  trace::Memory memory;
  int64_t index = 0;
  // The finished uses, in the run's order. Adds of 0 and waits that can never block are left out.
  std::span<const Use> uses;
  std::span<const Use> unfinished;  // in a stuck run
  std::span<const Epoch> epochs;    // the first holds the counter at 0, and may have no signal
  const Use* outlier = nullptr;     // an add that lowers the counter, which is outside the model

  int64_t level() const { return epochs.back().top; }
};

class Counters {
 public:
  explicit Counters(const EventGraph& graph);
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;

  // The counters come in order of owner, and then of buffer, instance and index.
  auto begin() const { return counters_.begin(); }
  auto end() const { return counters_.end(); }

 private:
  void add(std::span<const Use> recorded);
  void cut_into_epochs(std::span<Use> uses, Counter& counter);

  // The first two never grow past the capacity reserved at the start, so spans into them stay valid.
  Bulk<Use> uses_;
  Bulk<Epoch> epochs_;
  Bulk<Counter> counters_;
};

// Whether an unfinished use is a wait that has started, and is blocked only by its counter's value.
bool is_stuck(const EventGraph& graph, const Counter& counter, const Use& use);

}  // namespace flowverify::check
