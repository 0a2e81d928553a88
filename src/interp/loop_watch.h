#pragma once

// Stops a loop that does not end, long before the limit on steps would.
//
// A loop makes progress when the iterations left of a For, or one of the gaps that decide whether it goes on,
// are fewer than ever before, at a pace at which the limit on steps might let it finish. Such a loop may do
// any amount of work. The loops of a rank share an allowance for work without progress, and get their part
// back when they make progress or end. An agent's loops pay only for what it and its own agents do.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "interp/frame.h"
#include "interp/loop_exits.h"
#include "interp/rank.h"

namespace flowverify::interp {

// One for each agent.
class LoopWatch {
 public:
  explicit LoopWatch(Rank& rank);  // for the main agent
  LoopWatch for_new_agent() const { return {rank_, shared_}; }

  void begin_turn() { turn_began_at_ = rank_.recorder.spent(); }
  void end_turn() { before_turn_ = spent(); }
  // Outside the turns of both, for an agent that this one started and that has ended.
  void pay_for(const LoopWatch& ended) { before_turn_ += ended.before_turn_; }

  // `depth` is the position of a frame. The agent calls `leave` for every frame, and not only for loops.
  void enter(const Frame& loop, size_t depth);
  void leave(size_t depth);
  // For a statement that steers, just after its expressions have been evaluated.
  void note_test(ir::StatementId statement) {
    if (!loops_.empty()) note_gaps(statement);
  }
  // For the innermost loop, before each iteration but its first. It may halt the run.
  void go_round(const Frame& loop);

 private:
  struct Shared {
    Cost stalled;  // the sum of that of each loop that an agent is in
    std::map<ir::StatementId, LoopExits> exits;
  };
  // A number that may fall to 0.
  struct Countdown {
    uint64_t now = 0;
    uint64_t least = 0;          // when the loop was examined
    int64_t steps_at_least = 0;  // that the agent had taken by then
  };
  struct Loop {
    size_t depth = 0;
    Cost spent_when_examined;
    int64_t iterations = 0;  // since then
    Cost stalled;            // since it last made progress
    int64_t stalled_iterations = 0;
    Countdown iterations_left;  // of a For
    // The rest is filled in only for a loop that has come to be examined.
    const LoopExits* exits = nullptr;
    std::map<Gap, Countdown> gaps;
    std::optional<std::vector<int64_t>> scalars;  // the values of the exits' when it was examined
  };

  LoopWatch(Rank& rank, std::shared_ptr<Shared> shared) : rank_(rank), shared_(std::move(shared)) {}

  Cost spent() const { return before_turn_ + (rank_.recorder.spent() - turn_began_at_); }
  void note_gaps(ir::StatementId statement);
  const LoopExits& exits_of_loop(ir::StatementId loop);
  bool makes_progress(Loop& loop, const Frame& frame);
  bool falls_in_time(Countdown& countdown) const;
  bool repeats_itself(Loop& loop) const;
  void forgive(Loop& loop);

  Rank& rank_;
  std::shared_ptr<Shared> shared_;
  Cost before_turn_;    // what the agent spent in its earlier turns
  Cost turn_began_at_;  // what its rank had spent
  std::vector<Loop> loops_;
};

}  // namespace flowverify::interp
