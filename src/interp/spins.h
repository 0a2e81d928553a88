#pragma once

// A spin is a loop whose iterations change nothing until a counter does. Such iterations need not be run.
//
// Most spins read one counter. For those, `spin_test` works out beforehand which values end the loop, and the
// atomic is then served only once the counter has such a value. So the trace has one read, like a wait's. Any
// other spin is noticed by `Iterations` after an idle iteration, which stays in the trace.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "interp/frame.h"
#include "interp/rank.h"

namespace flowverify::interp {

// Whether it is a fence, a quiet or a meeting of threads. To repeat one changes nothing.
bool only_orders(const ir::Action& action);

struct SpinTest {
  // Of the value read. It gives 0 if the agent would come back to the same statement with nothing changed but
  // the counter. It is empty if no value is known to do that.
  trace::Formula formula;
  bool reads_shared_tensor = false;
};

// For the Atomic at which the running agent stands. The result is kBlocked if a tensor that the loop's test
// reads has not landed yet. Those reads go into the trace, unless its recorder is muted.
std::optional<SpinTest> spin_test(Rank& rank, ir::StatementId atomic, std::span<const Frame> frames);

// The state of an agent at the start of the current iteration of each While that it is in.
class Iterations {
 public:
  // `depth` is the position of the loop's frame.
  void begin(Rank& rank, ir::StatementId loop, size_t depth);
  // If the iteration that has just ended read counters and changed nothing, gives those reads.
  std::span<const int32_t> idle_reads(Rank& rank, ir::StatementId loop, size_t depth) const;

 private:
  struct Start {
    int64_t effects = 0;
    size_t reads = 0;
    std::vector<int64_t> live;
  };
  std::vector<Start> starts_;  // by depth
};

}  // namespace flowverify::interp
