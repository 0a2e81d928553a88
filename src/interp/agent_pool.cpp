#include "interp/agent_pool.h"

#include <fmt/core.h>

#include <utility>

namespace flowverify::interp {

AgentPool::AgentPool(Rank& rank, std::span<const Arguments> launches) : rank_(rank) {
  ready_.push_back(&agents_.try_emplace(trace::kMainAgent, rank, launches).first->second);
}

void AgentPool::take_turn() {
  for (Agent* agent : std::exchange(next_round_, {})) ready_.push_back(agent);
  for (Agent* agent : rank_.sleepers.take_woken()) ready_.push_back(agent);
  while (!ready_.empty() && !rank_.outbox.is_full()) {
    Agent& agent = *ready_.front();
    ready_.pop_front();
    if (const auto team = teams_.find(agent.id()); team != teams_.end()) {
      start_next(agent, team->second);
    } else {
      run(agent);
    }
  }
}

void AgentPool::run(Agent& agent) {
  switch (agent.advance()) {
    case Agent::Status::kBlocked: return block(agent);
    case Agent::Status::kForked:
      teams_[agent.id()].next = agent.fork().begin;
      return ready_.push_front(&agent);
    case Agent::Status::kAtSync: return arrive_at_sync(agent);
    case Agent::Status::kEnded: return end(agent);
  }
}

void AgentPool::start_next(Agent& parent, Team& team) {
  rank_.recorder.at(parent.fork().moment);
  if (std::ssize(agents_) > limits::kLiveAgents) {
    rank_.recorder.halt(FindingKind::kUnsupported,
                        fmt::format("rank {} has more than {} agents that have started and not ended",
                                    rank_.number, limits::kLiveAgents));
  }
  const Moment& fork = parent.fork().moment;
  const AgentId id = rank_.recorder.open_scope({fork.scope, fork.statement, team.next});
  Agent& agent = agents_.try_emplace(agents_.end(), id, parent, id)->second;
  ++team.live;
  if (++team.next < parent.fork().end) ready_.push_front(&parent);
  run(agent);
}

void AgentPool::block(Agent& agent) {
  if (Errand* errand = agent.errand(); errand != nullptr && errand->replies_due > 0) {
    errand->sleeper = &agent;
    return;
  }
  const Work::Waiting* waiting = agent.waits_for_a_change();
  if (waiting == nullptr) return next_round_.push_back(&agent);
  const int64_t index = waiting->indices.size() == 1 ? waiting->indices.front() : Sleepers::kAnyIndex;
  rank_.sleepers.add(*waiting->counters, index, waiting->use, agent);
}

void AgentPool::arrive_at_sync(Agent& agent) {
  const Agent::Fork& fork = agent.parent()->fork();
  Team& team = teams_.at(agent.parent()->id());
  team.at_sync.push_back(&agent);
  const bool all_came =
      team.next == fork.end && team.first_ended == ir::kNone && std::ssize(team.at_sync) == team.live;
  if (!all_came) return;

  Past shared;
  for (Agent* member : team.at_sync) shared.include(member->past());
  shared.condense(rank_.recorder);
  for (Agent* member : std::exchange(team.at_sync, {})) {
    member->past() = shared;
    ready_.push_back(member);
  }
}

void AgentPool::end(Agent& agent) {
  const AgentId id = agent.id();
  if (Agent* const parent = agent.parent()) {
    Team& team = teams_.at(parent->id());
    parent->take_back(agent);
    team.of_ended.include(agent.past());
    if (team.first_ended == ir::kNone) team.first_ended = id;
    if (--team.live == 0 && team.next == parent->fork().end) {
      rank_.recorder.as(parent->id());
      rank_.recorder.at(parent->fork().moment);
      team.of_ended.condense(rank_.recorder);
      parent->past() = std::move(team.of_ended);
      teams_.erase(parent->id());
      ready_.push_front(parent);
    }
  }
  agents_.erase(id);
}

void AgentPool::describe_unfinished() {
  for (auto& [id, agent] : agents_) {
    if (teams_.contains(id)) continue;
    agent.describe_unfinished();
    const auto [statement, scope] = agent.standing_at();
    if (statement == ir::kNone) continue;
    const bool at_sync = std::holds_alternative<ir::Sync>(rank_.program.statements[statement].action);
    rank_.recorder.stop(
        {id, statement, scope, at_sync ? teams_.at(agent.parent()->id()).first_ended : ir::kNone});
  }
}

}  // namespace flowverify::interp
