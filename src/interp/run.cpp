#include "interp/run.h"

#include <utility>

#include "interp/control.h"

namespace flowverify::interp {
namespace {

// What a rank says of itself at the end of a round.
enum Flag : uint32_t {
  kMoving = 1,
  kUnfinished = 2,
  kHalted = 4,
  kAtMeeting = 8,
  kHoldsBack = 16,
};

uint32_t take_turn(Rank& rank, Scheduler& scheduler, Control& control, bool out_of_order) {
  try {
    scheduler.catch_up(out_of_order);
    control.advance();
  } catch (const Halt&) {
    return kHalted;
  }
  uint32_t flags = 0;
  if (!control.finished()) flags |= kUnfinished;
  if (rank.outbox.has_sent() || control.paused()) return flags | kMoving;
  if (rank.meeting) flags |= kAtMeeting;
  if (scheduler.holds_back_ready_work()) flags |= kHoldsBack;
  return flags;
}

// A turn goes on until the rank can do no more, so if nobody sent anything or paused, another round would
// change nothing.
Ending play_rounds(Rank& rank, Scheduler& scheduler, Control& control, fabric::Fabric& fabric) {
  for (bool out_of_order = false;; rank.recorder.next_round()) {
    const uint32_t all = rank.outbox.end_round(fabric, take_turn(rank, scheduler, control, out_of_order));
    const bool last_resort_failed = std::exchange(out_of_order, false);
    if ((all & kHalted) != 0) return Ending::kCutShort;
    if ((all & kMoving) != 0) continue;
    if ((all & kUnfinished) == 0) return Ending::kFinished;
    if ((all & kAtMeeting) != 0) {
      if (fabric::any(fabric, hold_meetings(rank, fabric) ? 1 : 0) != 0) continue;
      if (rank.meeting) {
        rank.recorder.at({.statement = rank.meeting->statement});
        rank.recorder.fault(FindingKind::kDeadlock, "not every rank of the group reaches this collective");
      }
      return Ending::kCutShort;
    }
    if ((all & kHoldsBack) == 0 || last_resort_failed) return Ending::kStuck;
    out_of_order = true;
  }
}

}  // namespace

Outcome run(const ir::Program& program, std::span<const Arguments> launches, fabric::Fabric& fabric,
            const Options& options) {
  Rank rank(program, fabric.rank(), options);
  const auto scheduler =
      program.order == ir::Order::kDataflow ? dataflow_scheduler(rank) : sequential_scheduler(rank);
  Control control(rank, *scheduler, launches);

  const Ending ending = play_rounds(rank, *scheduler, control, fabric);
  if (ending == Ending::kStuck) {
    rank.recorder.only_describe();
    scheduler->describe_unfinished();
  }
  return {rank.recorder.finish(ending, control.standing_at()), std::move(rank.nanoseconds),
          std::move(rank.runs), std::move(rank.writes)};
}

}  // namespace flowverify::interp
