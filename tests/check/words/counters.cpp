#include "counters.h"

#include <algorithm>

#include "flights.h"

namespace flowverify::word_judge {
namespace {

bool is_plain_store(Kind kind) { return kind == Kind::kStore || kind == Kind::kClear; }
bool reads_its_predecessor(Effect effect) { return effect == Effect::kAdd || effect == Effect::kReplace; }

// What a wait or an atomic would leave in its word after reading `old`.
int value_after(const State& state, const Instruction& instruction, int old) {
  const Op& op = instruction.op;
  if (op.finish == Finish::kTake) return old - state.evaluate(op.test->bound, instruction);
  if (op.finish == Finish::kReset) return 0;
  const int operand = state.evaluate(op.value, instruction);
  switch (op.kind) {
    case Kind::kFetchAdd: return old + operand;
    case Kind::kExchange: return operand;
    case Kind::kCompareExchange: return old == state.evaluate(op.expected, instruction) ? operand : old;
    default: return old;
  }
}

// A `fence` holds back the atomics, but no wait or clear.
Hold hold_of_write(Device& device, const State& state, const Agent& agent) {
  const Kind kind = device.at(agent.next).op.kind;
  return kind == Kind::kStore || is_update(kind) ? hold_by_fences_and_queue(device, state, agent) : Hold();
}

// Whether a write can go just after the one at `position`. It can go before later stores that it does not
// know of, but never between an update and what that has read.
bool has_room_after(std::span<const Write> history, int position, const Facts& known) {
  const std::span<const Write> later = history.subspan(position + 1);
  const auto is_known = [&](const Write& write) { return known[write.written] || known[write.observed]; };
  return later.empty() ||
         (!reads_its_predecessor(later.front().effect) && std::ranges::none_of(later, is_known));
}

void list_stores(const Device& device, const State& state, const Agent& agent, int word, const Facts& known,
                 std::vector<Move>& moves) {
  const Instruction& store = device.at(agent.next);
  const std::span<const Write> history = state.history_of(word);
  const int last = static_cast<int>(history.size()) - 1;
  const int value = store.op.kind == Kind::kClear ? 0 : state.evaluate(store.op.value, store);
  for (int position = last; position >= 0; --position) {
    if (has_room_after(history, position, known))
      moves.push_back(
          {agent.next, word, position, position == last, Effect::kSet, history[position].value, value});
  }
}

// An attempt that fails and changes nothing is no move.
void list_reads(const Device& device, const State& state, const Agent& agent, int word, bool may_write,
                const Facts& known, std::vector<Move>& moves) {
  const Instruction& reading = device.at(agent.next);
  const bool adds = reading.op.kind == Kind::kFetchAdd || reading.op.finish == Finish::kTake;
  const std::span<const Write> history = state.history_of(word);
  const int last = static_cast<int>(history.size()) - 1;
  const int view = view_of(history, agent.knowledge.known);
  for (int position = last; position >= view; --position) {
    const int old = history[position].value;
    const int value = value_after(state, reading, old);
    const bool goes_on = reading.tries_once || state.meets_test(old, reading);
    if (value == old) {
      if (goes_on)
        moves.push_back({agent.next, word, position, position == last, Effect::kNothing, old, old});
    } else if (has_room_after(history, position, known) && may_write &&
               (goes_on || !is_wait(reading.op.kind))) {
      moves.push_back(
          {agent.next, word, position, position == last, adds ? Effect::kAdd : Effect::kReplace, old, value});
    }
  }
}

void list_moves_of_agent(Device& device, const State& state, const Agent& agent, std::vector<Move>& moves) {
  const Instruction& instruction = device.at(agent.next);
  const int first = state.locate(instruction.op.target, instruction);
  const Hold hold = hold_of_write(device, state, agent);
  const bool may_write = (hold.behind & state.under_way) == 0;
  const Facts known = agent.knowledge.known | hold.finished;
  for (int word = first; word < first + instruction.op.target.count; ++word) {
    if (!is_plain_store(instruction.op.kind)) {
      list_reads(device, state, agent, word, may_write, known, moves);
    } else if (may_write) {
      list_stores(device, state, agent, word, known, moves);
    }
  }
}

Effect effect_of_signal(const Instruction& signal, const Parcel& parcel) {
  if (signal.op.kind == Kind::kSignalSet) return Effect::kSet;
  return parcel.values[0] == 0 ? Effect::kNothing : Effect::kAdd;
}

void list_landings(const Device& device, const State& state, int flight, std::vector<Move>& moves) {
  const int instruction = device.code.flights[flight];
  const Parcel& parcel = state.flights[flight].parcel;
  const std::span<const Write> history = state.history_of(parcel.location);
  const Effect effect = effect_of_signal(device.at(instruction), parcel);
  const int last = static_cast<int>(history.size()) - 1;
  for (int position = last; position >= (effect == Effect::kNothing ? last : 0); --position) {
    if (!has_room_after(history, position, state.flights[flight].known)) continue;
    const int old = history[position].value;
    moves.push_back({instruction, parcel.location, position, position == last, effect, old,
                     parcel.values[0] + (effect == Effect::kSet ? 0 : old)});
  }
}

Fact fact_of_use(Device& device, int instruction, int word, bool changes) {
  if ((device.code.scoped & bit(word)) == 0) return kFirstValue;
  return device.facts.number(changes ? Claim::kChanged : Claim::kRead, instruction, word);
}

// Reports the uses by other ranks that were not `known` as this one started, where either has device scope.
Fact check_scope(Device& device, State& state, int instruction, int word, bool changes, const Facts& known) {
  const Fact use = fact_of_use(device, instruction, word, changes);
  if (use == kFirstValue) return use;
  const Instruction& user = device.at(instruction);
  Accessors& accessors = device.accessors[word];
  Facts conflicts = changes ? accessors.changers | accessors.readers : accessors.changers;
  if (user.op.scope == Scope::kSystem) conflicts &= accessors.at_device_scope;
  device.report_any(conflicts & state.accesses & ~accessors.of_rank[user.rank] & ~known, FaultKind::kRace,
                    "two ranks use a word unordered, and one of them at device scope", instruction);
  (changes ? accessors.changers : accessors.readers).set(use);
  accessors.at_device_scope[use] = user.op.scope == Scope::kDevice;
  accessors.of_rank[user.rank].set(use);
  state.accesses.set(use);
  return use;
}

// The write that a move makes, with the release sequence that it continues. A spin can write several times.
Write write_of(Device& device, const State& state, const Move& move) {
  const std::span<const Write> history = state.history_of(move.word);
  const int repeat = static_cast<int>(std::ranges::count(history, move.instruction, &Write::instruction));
  Write write{.location = static_cast<int16_t>(move.word),
              .instruction = static_cast<int16_t>(move.instruction),
              .value = static_cast<Value>(move.value),
              .effect = move.effect,
              .written = device.facts.number(Claim::kWritten, move.instruction, repeat)};
  write.observed = write.written;
  if (reads_its_predecessor(move.effect)) write.message = history[move.position].message;
  if ((device.code.stored & bit(move.word)) != 0) {
    write.observed = device.facts.number(Claim::kObserved, move.instruction, repeat);
    write.message.system.set(write.observed);
  }
  return write;
}

void land_signal(Device& device, State& state, const Move& move) {
  const Instruction& signal = device.at(move.instruction);
  const Flight& flight = state.flights[signal.flight];
  const bool changes = move.effect != Effect::kNothing;
  check_scope(device, state, move.instruction, move.word, changes, flight.known);
  if (changes) {
    Write write = write_of(device, state, move);
    write.message.include(flight.offered, signal.rank);
    state.insert_after(move.position, write);
  }
  mark_landed(state, signal.flight);
}

// A `wait_any` uses all its words, though it changes at most one.
void check_scopes_of_agent(Device& device, State& state, Agent& agent, const Move& move) {
  const Instruction& instruction = device.at(move.instruction);
  const int first = state.locate(instruction.op.target, instruction);
  Facts& known = agent.knowledge.known;
  for (int word = first; word < first + instruction.op.target.count; ++word) {
    const bool changes = word == move.word && move.effect != Effect::kNothing;
    known.set(check_scope(device, state, move.instruction, word, changes, known));
  }
}

void write_word(Device& device, State& state, Agent& agent, const Move& move, const Hold& hold) {
  const Instruction& instruction = device.at(move.instruction);
  Write write = write_of(device, state, move);
  agent.knowledge.known |= hold.finished;
  agent.knowledge.known.set(write.written);
  write.message.include(agent.knowledge.offer({}, instruction.op.order, instruction.op.scope, device.facts),
                        instruction.rank);
  state.insert_after(move.position, write);
}

int instruction_after(const State& state, const Instruction& instruction, const Move& move) {
  const bool succeeds = state.meets_test(move.old, instruction);
  if (instruction.tries_once) return succeeds ? instruction.jump : move.instruction + 1;
  if (succeeds) return move.instruction + 1;
  return instruction.jump == kNone ? move.instruction : instruction.jump;
}

void use_word(Device& device, State& state, const Move& move) {
  const Instruction& instruction = device.at(move.instruction);
  const Op& op = instruction.op;
  Agent& agent = state.agents[instruction.agent];
  const Hold hold = hold_of_write(device, state, agent);
  check_scopes_of_agent(device, state, agent, move);
  if (!is_plain_store(op.kind)) {
    const Write& seen = state.history_of(move.word)[move.position];
    agent.knowledge.read(seen.message, instruction.rank, op.order, op.scope, device.facts);
    agent.knowledge.known.set(seen.written);
  }
  if (move.effect != Effect::kNothing) write_word(device, state, agent, move, hold);
  agent.next = instruction_after(state, instruction, move);
  state.keep_result(op.kind == Kind::kWaitAny ? move.word - state.locate(op.target, instruction) : move.old,
                    instruction);
}

}  // namespace

void list_moves(Device& device, const State& state, std::vector<Move>& moves) {
  for (const Agent& agent : state.agents) {
    if (agent.next != kNone && uses_counter(device.at(agent.next).op.kind))
      list_moves_of_agent(device, state, agent, moves);
  }
  for (int flight = 0; flight < std::ssize(state.flights); ++flight) {
    if (can_land(state, flight)) list_landings(device, state, flight, moves);
  }
}

void make_move(Device& device, State& state, const Move& move) {
  if (is_signal(device.at(move.instruction).op.kind)) return land_signal(device, state, move);
  use_word(device, state, move);
}

Facts facts_of_signal(Device& device, int instruction, const Parcel& parcel) {
  const bool changes = effect_of_signal(device.at(instruction), parcel) != Effect::kNothing;
  Facts facts;
  if (changes) facts.set(device.facts.number(Claim::kWritten, instruction));
  return facts.set(fact_of_use(device, instruction, parcel.location, changes));
}

}  // namespace flowverify::word_judge
