#pragma once

#include <memory>
#include <span>
#include <vector>

#include "interp/rank.h"

namespace flowverify::interp {

// Decides when the statements that control hands it may run, and what their events follow.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // Runs the statement now or later. False tells control to stand still and hand it over again next round.
  virtual bool issue(Moment moment) = 0;

  // For a statement that steers: the events that its expressions follow, or null while they cannot be read.
  // Once it has read them, `steered` makes what follows depend on that, until `leave` undoes it.
  virtual std::vector<EventId>* may_steer(Moment moment) = 0;
  virtual void steered(Moment moment) = 0;
  virtual void leave() = 0;

  virtual void rebind(const ir::Statement& statement) = 0;

  // Makes all that follows depend on all that came before. False until that has finished.
  virtual bool settle() = 0;

  // Likewise for the end of a launch, except that signals and async transfers stay in flight.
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
