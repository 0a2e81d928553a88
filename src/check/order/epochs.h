#pragma once

// The history of each counter in the run, cut into epochs.
//
// An epoch is a run of adds, or of sets to one value: changes whose order among themselves does not matter.
// The analysis supposes that every schedule goes through the run's epochs in turn, and releases each wait
// from the same epoch as the run did. From that it works out happens-before, and then tests that no use of a
// counter can leave its epoch. docs/analysis.md says why this is not circular.
//
// A counter that fails the test, and has broken no rule, is contended. Nothing is supposed of it: the
// analysis takes its history just as the run had it, and other runs are made for the other histories.

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "check/order/event_graph.h"

namespace flowverify::check {

// An event that both reads and changes its counter is two uses, the read and then the change.
struct Use {
  // A kWait is a wait or a spin, and a kLoad is any read that takes whatever is there.
  enum class Kind : uint8_t { kAdd, kSet, kWait, kLoad };
  const trace::CounterUse* source = nullptr;
  std::span<const trace::Condition> conditions;  // of a read; empty if no value that it can get matters
  const trace::Condition* spin = nullptr;  // of a kWait whose test is more than `comparison` with `value`
  int64_t value = 0;
  int64_t level = 0;  // of the counter, after this use
  Node node = ir::kNone;
  int32_t rank = 0;
  int32_t version = 0;  // how many changes came before it
  // For a finished wait, the epoch that released it: the earliest since which its condition has held.
  int32_t opening = 0;
  // If that is an epoch of adds, the sum that the wait needs of them. Only those of its sign count towards
  // it.
  int64_t need = 0;
  Kind kind = Kind::kAdd;
  ir::Comparison comparison = ir::Comparison::kAtLeast;  // never kAbove or kBelow
  // It is a `wait`, a signal, a clear or a reset. A clash between such uses is a fault, and not a choice.
  bool is_strict = false;

  EventRef ref() const { return {rank, source->event}; }
  bool waits() const { return kind == Kind::kWait; }
  bool changes() const { return kind == Kind::kAdd || kind == Kind::kSet; }
  // A set that does not read. It alone can end a release sequence, or land before a write that it follows.
  bool is_store() const { return kind == Kind::kSet && !source->reads(); }
  bool waits_for(ir::Comparison asked) const { return waits() && spin == nullptr && comparison == asked; }
  bool waits_plainly() const {
    return waits_for(ir::Comparison::kAtLeast) || waits_for(ir::Comparison::kEqual);
  }
  int64_t applied_to(int64_t held) const { return value + (kind == Kind::kAdd ? held : 0); }  // for a change
  bool satisfied_by(int64_t held) const;  // always, unless it waits
  // Whether a read that got `held` would leave its agent and its counter as it did in the run.
  bool is_alike(int64_t held) const;
  bool is_alike_for_all() const;
};

struct Epoch {
  std::span<const Use> uses;  // its changes, and the reads that came before the next epoch began
  int64_t base = 0;           // the counter's level before it
  int64_t top = 0;            // the counter's level after it
  int64_t raised = 0;         // the sum of its positive adds
  int64_t step = 0;           // the greatest common divisor of its adds
  int64_t peak = 0;           // the highest level in this epoch or an earlier one
  int32_t generation = 0;     // the latest epoch up to this one that began by lowering the counter, or 0
  int32_t version = 0;        // how many changes came before it
  bool sets = true;
};

struct Counter {
  trace::Memory memory;
  int64_t index = 0;
  int64_t initial = 0;
  // The finished uses: the changes in the run's order, and each read after the change that it got.
  std::span<const Use> uses;
  std::span<const Use> unfinished;  // in a stuck run
  std::span<const Epoch> epochs;    // the first holds the counter at `initial`, and may have no change
  std::span<const Use> idle;        // the signals that add 0, as loads. Only their scope can matter
  // No add lowers it, each wait is for `>=` or `==`, and no value that is read from it matters.
  bool is_plain = true;
  bool is_contended = false;
  bool can_be_recut = false;  // it has adds of both signs, and is not yet among `Treatments::recut`

  trace::CounterId id() const { return {memory, index}; }
  int64_t level() const { return epochs.back().top; }
  std::vector<const Use*> changes() const;  // by version
};

using CounterSet = std::set<trace::CounterId>;

// The counters for which the analysis's first supposition has failed.
struct Treatments {
  // Adds of both signs may share an epoch, as a semaphore's do, or take turns, as when a count is put up and
  // then counted down. The waits suggest one of the two, and these counters get the other.
  CounterSet recut;
  CounterSet contended;
};

class Counters {
 public:
  explicit Counters(const EventGraph& graph, const Treatments& treatments = {});
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;

  // The counters come in order of owner, and then of buffer, instance and index.
  auto begin() const { return counters_.begin(); }
  auto end() const { return counters_.end(); }
  const Counter* find(const trace::CounterId& id) const;  // null if it has no use

 private:
  void add(const EventGraph& graph, std::span<const Use> recorded, const Treatments& treatments);
  void cut_into_epochs(const EventGraph& graph, std::span<Use> uses, bool signs_take_turns, Counter& counter);

  // The first two never grow past the capacity reserved at the start, so spans into them stay valid.
  Bulk<Use> uses_;
  Bulk<Epoch> epochs_;
  Bulk<Counter> counters_;
};

// Whether an unfinished use is a wait that has started, and is blocked only by its counter's value.
bool is_stuck(const EventGraph& graph, const Counter& counter, const Use& use);

}  // namespace flowverify::check
