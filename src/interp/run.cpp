#include "interp/run.h"

#include <utility>

#include "fabric/buffers.h"
#include "interp/agent_pool.h"
#include "interp/polling.h"

namespace flowverify::interp {
namespace {

// What a rank says of itself at the end of a round.
enum RoundFlag : uint32_t { kMoving = fabric::kBusy, kHalted = 2 };
// What it says once no rank is moving.
enum StandstillFlag : uint32_t { kUnfinished = 1, kAtMeeting = 2 };

// An agent may wait up to two rounds for what its rank has sent to land. After one more in which the rank
// neither sends nor gets anything, its turns are all alike until something arrives.
constexpr int kRoundsBeforeSleep = 3;

uint32_t take_turn(Rank& rank, AgentPool& agents) {
  try {
    agents.take_turn();
  } catch (const Halt&) {
    return kHalted;
  }
  return std::exchange(rank.needs_another_round, false) || rank.outbox.has_sent() ? uint32_t{kMoving} : 0;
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

struct Round {
  uint32_t flags = 0;  // of all ranks
  bool has_brought_any = false;
};

Round end_round(Rank& rank, fabric::Fabric& fabric, uint32_t flags, bool sleeps) {
  fabric::Parcels parcels = rank.outbox.take();
  const fabric::Agreement agreement =
      sleeps ? fabric.sleep(parcels) : fabric::Agreement{fabric.exchange(parcels, flags)};
  rank.recorder.sleep_through(agreement.exchanges - 1);
  const Round round{agreement.flags, !parcels.empty()};
  RankArrivals arrivals(rank);
  rank.outbox.land(std::move(parcels), arrivals);
  return round;
}

// A turn goes on until no agent of the rank can do more. So if no rank has sent anything or asked for another
// round, another round would change nothing.
Ending play_rounds(Rank& rank, AgentPool& agents, fabric::Fabric& fabric) {
  for (int idle_rounds = 0;; rank.recorder.next_round()) {
    const uint32_t own = take_turn(rank, agents);
    const Round round = end_round(rank, fabric, own, own == 0 && idle_rounds >= kRoundsBeforeSleep);
    if ((round.flags & kHalted) != 0) return Ending::kCutShort;
    if (round.flags == kMoving || rank.server.depart()) {
      const std::vector<CounterServer::Answer> answers = rank.server.serve(rank.recorder.round());
      send_answers(rank, answers);
      const bool was_idle = own == 0 && round.flags == kMoving && !round.has_brought_any && answers.empty();
      idle_rounds = was_idle ? idle_rounds + 1 : 0;
      continue;
    }
    idle_rounds = 0;
    const uint32_t all = fabric::any(
        fabric, (agents.finished() ? 0 : uint32_t{kUnfinished}) | (rank.meeting ? uint32_t{kAtMeeting} : 0));
    if ((all & kUnfinished) == 0) return Ending::kFinished;
    if ((all & kAtMeeting) == 0) {
      send_answers(rank, rank.server.describe_held_words());
      end_round(rank, fabric, 0, false);
      return Ending::kStuck;
    }
    if (hold_meetings(rank.meeting, fabric)) continue;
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
  fabric::free_spare_buffers();
  if (ending == Ending::kStuck) {
    rank.recorder.only_describe();
    agents.describe_unfinished();
  }
  const int64_t work = rank.recorder.work();
  return {rank.recorder.finish(ending), std::move(rank.nanoseconds), std::move(rank.runs),
          std::move(rank.writes),       std::move(rank.visits),      work};
}

}  // namespace flowverify::interp
