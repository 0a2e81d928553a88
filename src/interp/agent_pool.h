#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "interp/agent.h"

namespace flowverify::interp {

// All the agents of one rank. They take turns on the rank's one thread, in an order that depends on nothing
// but the program and what has arrived, so a run repeats exactly.
class AgentPool {
 public:
  AgentPool(Rank& rank, std::span<const Arguments> launches);

  // Runs the agents until each has ended or must wait for another round.
  void take_turn();

  bool finished() const { return agents_.empty(); }

  // For a stuck run: puts where each agent stands into the trace.
  void describe_unfinished();

 private:
  // The agents of one run of a Parallel. Each is made only when its first turn comes, so those that never
  // block take no memory.
  struct Team {
    int64_t next = 0;  // the index of the next one to start
    int64_t live = 0;
    std::vector<Agent*> at_sync;
    // The merged pasts of the agents that have ended, which the parent goes on from.
    Past of_ended;
    AgentId first_ended = ir::kNone;
  };

  void run(Agent& agent);
  void start_next(Agent& parent, Team& team);
  void block(Agent& agent);
  void arrive_at_sync(Agent& agent);
  void end(Agent& agent);

  Rank& rank_;
  std::map<AgentId, Agent> agents_;
  std::map<AgentId, Team> teams_;  // by the agent that forked each
  // The agents that can run in this round. An agent that is waiting at a Parallel is listed here in place of
  // the children that it has yet to start.
  std::deque<Agent*> ready_;
  std::vector<Agent*> next_round_;
};

}  // namespace flowverify::interp
