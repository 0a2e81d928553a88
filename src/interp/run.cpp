#include "interp/run.h"

#include <utility>

#include "interp/agent_pool.h"
#include "interp/polling.h"

namespace flowverify::interp {
namespace {

// What a rank says of itself at the end of a round.
enum Flag : uint32_t {
  kMoving = 1,
  kUnfinished = 2,
  kHalted = 4,
  kAtMeeting = 8,
};

uint32_t take_turn(Rank& rank, AgentPool& agents) {
  try {
    agents.take_turn();
  } catch (const Halt&) {
    return kHalted;
  }
  const uint32_t flags = agents.finished() ? 0 : uint32_t{kUnfinished};
  if (std::exchange(rank.needs_another_round, false) || rank.outbox.has_sent()) return flags | kMoving;
  return rank.meeting ? flags | kAtMeeting : flags;
}

// Hands what arrives at the end of a round to the part of the rank that it is for.
class RankArrivals final : public Outbox::Arrivals {
 public:
  explicit RankArrivals(Rank& rank) : rank_(rank) {}

  void signal(Storage& counters, int64_t index, const CounterUse& use) override {
    if (const auto left = use.leaves(counters.counters[index].value))
      rank_.server.change(counters, index, *left);
  }

  void message(int sender, Message message) override {
    if (auto* request = std::get_if<Request>(&message))
      return rank_.server.receive(sender, std::move(*request));
    if (const auto* reply = std::get_if<Reply>(&message)) return rank_.errands.receive(*reply);
    const auto& label = std::get<PutLabel>(message);
    note_landing(rank_.variables.window(label.memory.buffer, label.memory.instance), {sender, label.access},
                 label.box, label.is_in_parts);
  }

 private:
  Rank& rank_;
};

// A reply to another rank leaves with the next round.
void send_answers(Rank& rank, const std::vector<CounterServer::Answer>& answers) {
  for (const auto& [sender, reply] : answers) {
    if (sender == rank.number) {
      rank.errands.receive(reply);
    } else {
      rank.outbox.send(sender, reply);
    }
  }
}

// A turn goes on until no agent of the rank can do more. So if no rank has sent anything or asked for another
// round, another round would change nothing.
Ending play_rounds(Rank& rank, AgentPool& agents, fabric::Fabric& fabric) {
  RankArrivals arrivals(rank);
  for (;; rank.recorder.next_round()) {
    const uint32_t all = rank.outbox.end_round(fabric, take_turn(rank, agents), arrivals);
    if ((all & kHalted) != 0) return Ending::kCutShort;
    if ((all & kMoving) != 0 || rank.server.depart()) {
      send_answers(rank, rank.server.serve(rank.recorder.round()));
      continue;
    }
    if ((all & kUnfinished) == 0) return Ending::kFinished;
    if ((all & kAtMeeting) == 0) {
      send_answers(rank, rank.server.describe_held_words());
      rank.outbox.end_round(fabric, 0, arrivals);
      return Ending::kStuck;
    }
    if (fabric::any(fabric, hold_meetings(rank, fabric) ? 1 : 0) != 0) continue;
    if (rank.meeting) {
      rank.recorder.at({.statement = rank.meeting->statement});
      rank.recorder.fault(FindingKind::kDeadlock, "not every rank of the group reaches this collective");
    }
    return Ending::kCutShort;
  }
}

}  // namespace

Outcome run(const ir::Program& program, std::span<const Arguments> launches, fabric::Fabric& fabric,
            const Options& options) {
  Rank rank(program, fabric.rank(), options);
  AgentPool agents(rank, launches);
  const Ending ending = play_rounds(rank, agents, fabric);
  if (ending == Ending::kStuck) {
    rank.recorder.only_describe();
    agents.describe_unfinished();
  }
  const int64_t work = rank.recorder.work();
  return {rank.recorder.finish(ending), std::move(rank.nanoseconds), std::move(rank.runs),
          std::move(rank.writes),       std::move(rank.visits),      work};
}

}  // namespace flowverify::interp
