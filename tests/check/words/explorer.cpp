#include "explorer.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "agents.h"
#include "counters.h"
#include "flights.h"
#include "rules.h"

namespace flowverify::word_judge {
namespace {

std::string site_of(const Instruction& instruction) {
  const std::string launch = instruction.launch == 0 ? "" : fmt::format(" of launch {}", instruction.launch);
  return fmt::format("rank {}, line {}{}", instruction.rank, instruction.op.line, launch);
}

std::string action_of(const Move& move) {
  if (move.effect == Effect::kNothing)
    return fmt::format("reads {}{}", move.on_latest ? "" : "a stale ", move.old);
  return fmt::format("goes from {} to {}{}", move.old, move.value,
                     move.on_latest ? "" : ", under a later write");
}

std::string describe(const Device& device, const Incident& incident, std::span<const Move> schedule) {
  std::string text = fmt::format("{}: {}\n  at {}", name_of(incident.kind), incident.what,
                                 site_of(device.at(incident.instruction)));
  if (incident.other != kNone) text += " and " + site_of(device.at(incident.other));
  text += schedule.empty() ? "\n" : ", after these uses of words:\n";
  for (const Move& move : schedule) {
    text += fmt::format("    {}: c[{}] @ {} {}\n", site_of(device.at(move.instruction)),
                        move.word % kCounters, move.word / kCounters, action_of(move));
  }
  return text;
}

// The words that could be changed before an instruction has made its move.
Mask words_changed_by_others(const Device& device, const State& state, const Instruction& instruction) {
  const Mask waiting = instruction.flight == kNone ? instruction.lineage : 0;
  Mask words = 0;
  for (int number = 0; number < std::ssize(state.agents); ++number) {
    const int next = state.agents[number].next;
    if (next != kNone && (waiting & bit(number)) == 0) words |= device.at(next).changes_ahead;
  }
  for (int number = 0; number < std::ssize(state.flights); ++number) {
    const Flight& flight = state.flights[number];
    if ((state.under_way & bit(number)) == 0 || flight.parcel.location >= kWords) continue;
    const bool waits = instruction.flight != kNone &&
                       (number == instruction.flight || (flight.behind & bit(instruction.flight)) != 0);
    if (!waits) words |= bit(flight.parcel.location);
  }
  return words;
}

// An instruction can go first if nothing else can change its words meanwhile. Its own options are then
// fixed, and it takes none from other reads, since those can still give the stale value.
bool can_go_first(Device& device, const State& state, const Move& move) {
  const Instruction& instruction = device.at(move.instruction);
  if (!move.on_latest) return false;
  const bool may_be_held = is_update(instruction.op.kind) && move.effect == Effect::kNothing;
  if (may_be_held && state.under_way != 0) return false;
  const int first =
      instruction.op.kind == Kind::kWaitAny ? state.locate(instruction.op.target, instruction) : move.word;
  const Mask words = (bit(instruction.op.target.count) - 1) << first;
  return (words & words_changed_by_others(device, state, instruction)) == 0;
}

void keep_one_instruction_if_enough(Device& device, const State& state, std::vector<Move>& moves) {
  const auto first =
      std::ranges::find_if(moves, [&](const Move& move) { return can_go_first(device, state, move); });
  if (first == moves.end()) return;
  std::erase_if(moves,
                [chosen = first->instruction](const Move& move) { return move.instruction != chosen; });
}

class Explorer {
 public:
  Explorer(const Program& program, const Search& search) : device_{flatten(program)}, search_(search) {}

  Explored run() {
    try {
      levels_.push_back({first_state(device_.code)});
      visit(0);
      result_.complete = true;
    } catch (const TooLarge&) {
      result_.complete = false;
    }
    result_.states = seen_.size();
    return result_;
  }

 private:
  struct Level {
    State state;
    std::vector<Move> moves;
  };

  void visit(size_t depth) {
    const size_t length = schedule_.size();
    Level& level = levels_[depth];
    advance_to_branching(level);
    if (!level.moves.empty() && is_new(level.state)) {
      if (levels_.size() == depth + 1) levels_.emplace_back();
      for (const Move& move : level.moves) {
        levels_[depth + 1].state = level.state;
        take(levels_[depth + 1].state, move);
        visit(depth + 1);
        schedule_.pop_back();
      }
    }
    schedule_.resize(length);
  }

  // Leaves the level with several moves, or with none. Two spins can undo each other's writes for ever,
  // which ends when the facts run out.
  void advance_to_branching(Level& level) {
    while (true) {
      settle(device_, level.state);
      level.moves.clear();
      list_moves(device_, level.state, level.moves);
      check_state(device_, level.state, level.moves);
      record_incidents();
      if (search_.reduce && level.moves.size() > 1)
        keep_one_instruction_if_enough(device_, level.state, level.moves);
      if (level.moves.size() != 1) return;
      take(level.state, level.moves[0]);
    }
  }

  void take(State& state, const Move& move) {
    schedule_.push_back(move);
    make_move(device_, state, move);
  }

  bool is_new(const State& state) {
    if (seen_.size() >= (result_.faults.empty() ? search_.most_states : search_.most_states_if_faulty))
      throw TooLarge();
    return seen_.insert(fingerprint_of(state, device_.code)).second;
  }

  void record_incidents() {
    for (const Incident& incident : device_.incidents) {
      if (!result_.faults.contains(incident.kind))
        result_.faults[incident.kind] = describe(device_, incident, schedule_);
    }
    device_.incidents.clear();
  }

  Device device_;
  Search search_;
  std::deque<Level> levels_;  // one for each branching of the current schedule, kept to reuse their storage
  std::vector<Move> schedule_;
  std::unordered_set<uint64_t> seen_;
  Explored result_;
};

}  // namespace

Explored explore(const Program& program, const Search& search) {
  try {
    return Explorer(program, search).run();
  } catch (const TooLarge&) {
    return {};
  }
}

}  // namespace flowverify::word_judge
