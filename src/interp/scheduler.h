#pragma once

#include <memory>
#include <span>
#include <vector>

#include "interp/rank.h"

namespace flowverify::interp {

// Decides when the statements that an agent hands it may run, and which events theirs follow. There is one
// for sequential order and one for dataflow order.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // Runs the statement now or later. If it returns false, the agent must stop and offer the same statement
  // again in a later round.
  virtual bool issue(Moment moment) = 0;

  // These three are for statements that steer control, such as loops and branches. `may_steer` gives the
  // events that the statement's expressions follow, or null while the tensors that they read are not ready.
  // After the agent has evaluated them, `steered` makes later statements depend on those reads, until the
  // matching `leave`.
  virtual std::vector<EventId>* may_steer(Moment moment) = 0;
  virtual void steered(Moment moment) = 0;
  virtual void leave() = 0;

  virtual void rebind(const ir::Statement& statement) = 0;

  // Makes every later statement depend on every earlier one. It returns false, and must be called again,
  // while some earlier one has not run.
  virtual bool settle() = 0;

  // Like `settle`, for the end of a launch, except that signals and async transfers stay in flight.
  virtual bool end_launch() = 0;

  // Runs the statements that were put off and have become ready.
  virtual void catch_up() = 0;

  // The wait that control stands at, if only a change of its counters can end it.
  virtual const Work::Waiting* waits_for_a_change() const = 0;

  virtual void describe_unfinished() = 0;
};

// Each belongs to one agent, and may only be used while that agent runs.
std::unique_ptr<Scheduler> sequential_scheduler(Rank& rank);
std::unique_ptr<Scheduler> dataflow_scheduler(Rank& rank);

}  // namespace flowverify::interp
