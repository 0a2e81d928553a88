#include "rules.h"

#include <algorithm>

namespace flowverify::word_judge {
namespace {

// The order of a signal, a clear or a reset is never left to choice.
bool must_be_ordered(const Device& device, int instruction) {
  const Op& op = device.at(instruction).op;
  return is_signal(op.kind) || op.kind == Kind::kClear || op.finish == Finish::kReset;
}

// `other` is a move or a write.
template <class Change>
void check_changes(Device& device, const Move& move, const Change& other) {
  if (move.effect == Effect::kNothing || other.effect == Effect::kNothing) return;
  const bool commute =
      move.effect == other.effect &&
      (move.effect == Effect::kAdd || (move.effect == Effect::kSet && move.value == other.value));
  if (commute || !(must_be_ordered(device, move.instruction) || must_be_ordered(device, other.instruction)))
    return;
  device.incidents.push_back({FaultKind::kAmbiguousWait, "two changes of a word can come in either order",
                              move.instruction, other.instruction});
}

// `change` comes just after the value on which `move` finishes.
template <class Change>
void check_lost_value(Device& device, const State& state, const Move& move, const Change& change) {
  const Instruction& wait = device.at(move.instruction);
  if (!is_wait(wait.op.kind) || !must_be_ordered(device, change.instruction)) return;
  if (state.meets_test(change.value, wait)) return;
  device.incidents.push_back({FaultKind::kAmbiguousWait,
                              "a wait can come before or after the loss of its value", move.instruction,
                              change.instruction});
}

// A move that is not on the latest write comes before writes that it could also come after.
void check_overtaken_writes(Device& device, const State& state, const Move& move) {
  const std::span<const Write> later = state.history_of(move.word).subspan(move.position + 1);
  check_lost_value(device, state, move, later.front());
  check_changes(device, move, later.front());
}

void check_other_moves(Device& device, const State& state, const Move& move, std::span<const Move> moves) {
  for (const Move& other : moves) {
    if (other.word != move.word || other.instruction == move.instruction || !other.on_latest) continue;
    check_changes(device, move, other);
    check_lost_value(device, state, move, other);
  }
}

// The second load of a kSpinEither is not blocked while its loop could still end on the first.
bool can_leave_loop(const Device& device, const State& state, const Agent& agent) {
  if (agent.next == 0 || !device.at(agent.next - 1).tries_once) return false;
  const Instruction& first = device.at(agent.next - 1);
  return state.meets_test(state.history_of(state.locate(first.op.target, first)).back().value, first);
}

// A stale value may let an agent go on, but nothing promises that it sees one.
void check_hang(Device& device, const State& state, std::span<const Move> moves) {
  if (std::ranges::any_of(moves, &Move::on_latest)) return;
  int stuck = kNone;
  for (const Agent& agent : state.agents) {
    if (agent.next == kNone || device.at(agent.next).op.kind == Kind::kEnd) continue;
    if (can_leave_loop(device, state, agent)) return;
    if (stuck == kNone || device.at(stuck).op.kind >= Kind::kBarrier) stuck = agent.next;
  }
  if (stuck != kNone) device.incidents.push_back({FaultKind::kDeadlock, "no agent can go on", stuck});
}

}  // namespace

void check_state(Device& device, const State& state, std::span<const Move> moves) {
  for (const Move& move : moves) {
    if (move.on_latest) {
      check_other_moves(device, state, move, moves);
    } else {
      check_overtaken_writes(device, state, move);
    }
  }
  check_hang(device, state, moves);
}

}  // namespace flowverify::word_judge
