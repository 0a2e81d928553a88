#pragma once

// Runs a program in rounds. In a round each agent of each rank goes as far as it can; then all that was sent
// lands, by source rank and program position. So the whole run, even a racy one, is one schedule that no
// timing can change, and a round in which no rank moves is a deadlock.

#include <cstdint>
#include <span>
#include <vector>

#include "base/limits.h"
#include "fabric/fabric.h"
#include "interp/distances.h"
#include "interp/flow.h"
#include "interp/trace_names.h"
#include "interp/written_elements.h"
#include "ir/program.h"
#include "tensor/view.h"
#include "trace/steering.h"

namespace flowverify::interp {

// One tensor for each of the program's arguments, of its type. The run writes to those that are not kIn.
// One that is `same_as` another must be the same memory.
using Arguments = std::vector<Tensor>;

// A Compute, Transfer, Poll or Collective that has run. Its views last only for the call to the observer.
struct Step {
  struct Result {
    View view;
    // A bool tensor shaped like `view`, which is true for never-written data. It is null if there is none.
    const View* unwritten = nullptr;
    ir::BufferId buffer = ir::kNone;  // as the statement names it
    Dims buffer_shape;
    int64_t first = 0;  // `view` is the buffer's elements first + sum(index * view.strides)
  };
  EventId event = 0;
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
  std::span<const View> inputs;     // after the step, so one that it overwrote in place shows the result
  std::span<const Result> results;  // a put has none
};

// A Probe that has run, and whose region holds some element. Its views last only for the call too.
struct Probed {
  ir::StatementId statement = ir::kNone;
  ScopeId scope = ir::kNone;
  View view;
  const View* unwritten = nullptr;  // as in a Step::Result
  ir::ProbeLayout<int64_t> layout;
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual bool wants(ir::StatementId statement) const = 0;  // asked once for each, before the run
  virtual void saw(const Step& step, const Trace& so_far) = 0;
  virtual void probed(const Probed& /*probed*/, const Trace& /*so_far*/) {}
};

struct Options {
  // The most steps that a rank may take. A statement or an iteration is a step, and so is each counter
  // touched and each 16 KiB written. A loop that makes no progress is stopped sooner; see loop_watch.h.
  int64_t max_steps = limits::kDefaultSteps;
  Observer* observer = nullptr;
  // By launch and argument, how many of its first elements have a golden in a file, or kNone if it has no
  // such golden. Never-written data may reach the elements past those. It may be left empty.
  std::span<const std::vector<int64_t>> golden_elements;
  trace::Steering steering;        // the same on every rank
  Distances* distances = nullptr;  // to which the run adds its own
  FlowObserver* flows = nullptr;
};

// How often control came to a statement on this rank, and which way it went from there.
struct Visits {
  int64_t reached = 0;  // whether or not the statement then finished
  int64_t taken = 0;    // an If's condition held, or a loop or a Parallel began its first iteration
  int64_t skipped = 0;  // the condition failed, or there was no iteration
  bool spun = false;    // it is the Atomic of a spin, whose idle iterations were not run
};

struct Outcome {
  Trace trace;
  std::vector<int64_t> nanoseconds;                 // spent in each statement
  std::vector<int64_t> runs;                        // of each statement
  std::vector<std::vector<ArgumentWrites>> writes;  // by launch that ended, and then argument
  std::vector<Visits> visits;                       // by statement
  // About how long it took, in steps and their like in arithmetic. Unlike a time, it is always the same.
  int64_t work = 0;
};

// Collective. Runs one launch for each element of `launches`, all on the same windows. A rank starts a launch
// when its own last one has ended, though that one's signals and async transfers may still be in flight.
// Whatever the program does wrong is recorded in the trace, and is not thrown.
Outcome run(const ir::Program& program, std::span<const Arguments> launches, fabric::Fabric& fabric,
            const Options& options = {});

}  // namespace flowverify::interp
