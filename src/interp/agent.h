#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "interp/frame.h"
#include "interp/loop_watch.h"
#include "interp/scheduler.h"
#include "interp/spins.h"

namespace flowverify::interp {

// One thread of control. It walks through loops, branches and calls, and hands the work to its scheduler.
// An agent is a coroutine: all that it needs to go on is in this object.
class Agent {
 public:
  // Why `advance` returned.
  enum class Status : uint8_t {
    kBlocked,  // it should be tried again in the next round
    kForked,   // at a Parallel, whose agents must run and end before it goes on
    kAtSync,
    kEnded,
  };
  struct Fork {
    Moment moment;
    int64_t begin = 0;
    int64_t end = 0;
    uint64_t name = 0;  // from which its agents' names are made
  };

  // The main agent of a rank, which runs the launches.
  Agent(Rank& rank, std::span<const Arguments> launches);
  // One of those that `parent` has forked. Its scope, which gives its index, has been opened.
  Agent(Agent& parent, AgentId id);

  Status advance();
  void take_back(const Agent& ended);  // one of those that it has forked

  AgentId id() const { return id_; }
  Past& past() { return past_; }
  Errand* errand() const { return thread_.errand.get(); }  // that it is blocked on, or null
  Agent* parent() const { return parent_; }
  const Fork& fork() const { return fork_; }
  const Work::Waiting* waits_for_a_change() const { return scheduler_->waits_for_a_change(); }
  Moment standing_at() const;

  // For a stuck run: puts the work that it has begun or put off into the trace.
  void describe_unfinished();

 private:
  class Turn;

  // These return false if the agent is blocked, and must try the same step again later.
  bool step();
  bool end_block();
  bool end_launch();
  bool wait_if_idle(Moment loop);
  bool take(Moment moment, const ir::Declare& declare);
  bool take(Moment moment, const ir::Alias& alias);
  bool take(Moment moment, const ir::Rebind& rebind);
  bool take(Moment moment, const ir::Interlock& interlock);
  bool take(Moment moment, const ir::Assign& assign);
  bool take(Moment moment, const ir::For& loop);
  bool take(Moment moment, const ir::Parallel& agents);
  bool take(Moment moment, const ir::Sync& sync);
  bool take(Moment moment, const ir::While& loop);
  bool take(Moment moment, const ir::If& branch);
  bool take(Moment moment, const ir::Call& call);
  bool take(Moment moment, const ir::Jump& jump);
  bool take(Moment moment, const ir::Fail& fail);
  bool take(Moment moment, const ir::Atomic& atomic);
  template <class DoesWork>
  bool take(Moment moment, const DoesWork& /*action*/) {
    note_effect(moment.statement);
    return scheduler_->issue(moment);
  }
  void note_effect(ir::StatementId id);
  bool begin_steering(Moment moment);

  void begin_launch();
  void read_outputs();
  bool holds(Moment moment, ir::ExprId condition);
  bool goes(Moment moment, bool taken);
  void enter(Moment moment, Frame frame);
  void enter_loop(Moment moment, const Frame& frame);
  void skip_loop(Moment moment);
  void leave();
  void begin_iteration(Frame& frame, ScopeId around);
  const ir::Statement& statement(ir::StatementId id) const { return rank_.program.statements[id]; }

  Rank& rank_;
  Agent* parent_ = nullptr;
  AgentId id_ = trace::kMainAgent;
  Past past_;
  Thread thread_;
  Iterations iterations_;
  LoopWatch loop_watch_;
  bool retries_ = false;           // the statement that it stands at has blocked it before
  bool looks_first_ = false;       // at the counter of the spin that it stands at
  Variables::Snapshot variables_;  // its own variables, kept here while it is not running
  std::unique_ptr<Scheduler> scheduler_;
  std::span<const Arguments> launches_;
  int next_launch_ = 0;
  std::vector<Frame> frames_;
  std::optional<Status> yields_;  // set by a statement after which the agent lets others run
  Moment last_step_;
  Fork fork_;
};

}  // namespace flowverify::interp
