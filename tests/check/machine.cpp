#include "machine.h"

#include <algorithm>
#include <string_view>

namespace flowverify::judge {
namespace {

bool is_ordered_by_fences(const Step& step) { return is_put(step.kind) || is_signal(step.kind); }

void change_counter(State& state, const Step& step) {
  int8_t& counter = state.counters[step.word];
  int8_t& asked = state.asked[step.word];
  const int8_t before = counter;
  if (is_wait(step.kind)) asked = std::max(asked, static_cast<int8_t>(step.value));
  if (step.kind == Op::Kind::kAdd) counter = static_cast<int8_t>(counter + step.value);
  if (step.kind == Op::Kind::kSet) counter = static_cast<int8_t>(step.value);
  if (step.kind == Op::Kind::kZero || (is_wait(step.kind) && step.reset)) counter = 0;
  if (counter < before) asked = 0;
}

template <class Values>
size_t hash_of_bytes(const Values& values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())});
}

}  // namespace

size_t HashOfState::operator()(const State& state) const {
  const std::hash<StepSet> of_set;
  size_t hash = 0;
  for (const size_t part : {of_set(state.issued), of_set(state.finished), of_set(state.fenced),
                            hash_of_bytes(state.behind), hash_of_bytes(state.counters)})
    hash = 31 * hash + part;
  return hash;
}

bool Machine::can_issue(const State& state, size_t step) const {
  if (state.issued[step] || state.finished[step]) return false;
  return (steps_[step].after_finished & ~state.finished).none() &&
         (steps_[step].after_issued & ~state.finished & ~state.issued).none();
}

void Machine::issue(State& state, size_t step) const {
  const Step& issued = steps_[step];
  const StepSet under_way = state.issued & ~state.finished;
  state.issued.set(step);
  if (issued.kind != Op::Kind::kFence && issued.kind != Op::Kind::kQuiet && !is_ordered_by_fences(issued))
    return;
  for (size_t other = 0; other < steps_.size(); ++other) {
    if (!under_way[other]) continue;
    const Step& earlier = steps_[other];
    if (earlier.rank != issued.rank || !has_peer(earlier.kind)) continue;
    if (issued.kind == Op::Kind::kFence) {
      if (is_ordered_by_fences(earlier)) state.fenced.set(other);
    } else if (issued.kind == Op::Kind::kQuiet || (state.fenced[other] && earlier.target == issued.target)) {
      state.behind.emplace_back(step, other);
    }
  }
  std::ranges::sort(state.behind);
}

// A member's nth barrier or sync meets the nth of each other member, whichever statement that is.
bool Machine::all_have_come(const State& state, const Step& step) const {
  const Party& party = parties_[step.party];
  const size_t nth = (party[step.member] & state.issued).count();
  return std::ranges::all_of(party,
                             [&](const StepSet& theirs) { return (theirs & state.issued).count() >= nth; });
}

bool Machine::can_finish(const State& state, size_t step) const {
  if (!state.issued[step] || state.finished[step]) return false;
  if (std::ranges::any_of(state.behind, [&](const auto& pair) { return pair.first == step; })) return false;
  const Step& finishing = steps_[step];
  switch (finishing.kind) {
    case Op::Kind::kWaitAtLeast: return state.counters[finishing.word] >= finishing.value;
    case Op::Kind::kWaitEqual: return state.counters[finishing.word] == finishing.value;
    case Op::Kind::kBarrier:
    case Op::Kind::kSync: return all_have_come(state, finishing);
    default: return true;
  }
}

void Machine::finish(State& state, size_t step) const {
  const Step& finishing = steps_[step];
  if (uses_counter(finishing)) change_counter(state, finishing);
  if (finishing.kind == Op::Kind::kMail) state.mail[finishing.word] = static_cast<int8_t>(finishing.value);
  state.finished.set(step);
  state.fenced.reset(step);
  std::erase_if(state.behind, [&](const auto& pair) { return pair.second == step; });
}

void Machine::finish_load(State& state, size_t step, int value) const {
  finish(state, step);
  state.finished |= steps_[step].ruled_out.at(value);
}

}  // namespace flowverify::judge
