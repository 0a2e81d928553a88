#include "explorer.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "machine.h"

namespace flowverify::judge {
namespace {

// Two steps that race if they ever touch their elements at once. A put touches its source from its issue on.
// All else is touched when the step could finish.
struct Conflict {
  size_t a = 0;
  size_t b = 0;
  bool a_from_issue = false;
  bool b_from_issue = false;
};

std::vector<Conflict> conflicts_of(const std::vector<Step>& steps) {
  std::vector<Conflict> conflicts;
  for (size_t a = 0; a < steps.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      for (const Touch& x : steps[a].touches) {
        for (const Touch& y : steps[b].touches) {
          const bool commute = x.mode == y.mode && x.mode != Touch::Mode::kWrite;
          if (x.tensor == y.tensor && (x.elements & y.elements).any() && !commute)
            conflicts.push_back({a, b, x.from_issue, y.from_issue});
        }
      }
    }
  }
  return conflicts;
}

// The moves whose moment something else can observe, so that they are tried at every moment. Any other move
// only lets later moves go ahead, which can still be put off, so nothing is lost by making it at once.
struct Observable {
  StepSet issues;
  StepSet finishes;
};

Observable observable_moves(const std::vector<Step>& steps, const std::vector<Conflict>& conflicts) {
  const auto covers = [](const Step& step) {
    return step.kind == Op::Kind::kFence || step.kind == Op::Kind::kQuiet;
  };
  Observable observable;
  for (const Conflict& conflict : conflicts) observable.finishes.set(conflict.a).set(conflict.b);
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    if (uses_counter(step) || step.kind == Op::Kind::kLoad) observable.finishes.set(i);
    const auto covers_beside_it = [&](const Step& other) { return other.crew == step.crew && covers(other); };
    if (step.crew != kNoId && (covers(step) || has_peer(step.kind)) &&
        std::ranges::any_of(steps, covers_beside_it))
      observable.issues.set(i);
  }
  return observable;
}

using ValuesOfLoads = std::array<std::bitset<kMailValues>, kMostSteps>;

class Explorer {
 public:
  // Each load may give its `extra_values` as well as what the mailbox holds.
  Explorer(const Machine& machine, const ValuesOfLoads& extra_values)
      : machine_(machine),
        steps_(machine.steps()),
        conflicts_(conflicts_of(steps_)),
        observable_(observable_moves(steps_, conflicts_)),
        extra_values_(extra_values) {}

  std::optional<Explored> run(size_t most_states) {
    reach({});
    while (!unvisited_.empty()) {
      if (seen_.size() > most_states) return std::nullopt;
      const State* const state = unvisited_.back();
      unvisited_.pop_back();
      visit(*state);
    }
    result_.states = seen_.size();
    return result_;
  }

  const ValuesOfLoads& loaded() const { return loaded_; }

 private:
  void reach(State state) {
    for (bool moved = true; moved;) {
      moved = false;
      for (size_t step = 0; step < steps_.size(); ++step) {
        if (state.finished[step]) continue;
        if (!state.issued[step]) {
          if (observable_.issues[step] || !machine_.can_issue(state, step)) continue;
          machine_.issue(state, step);
          moved = moved || steps_[step].party != kNoId;  // only a meeting lets an earlier step go ahead
        }
        if (!observable_.finishes[step] && machine_.can_finish(state, step)) {
          machine_.finish(state, step);
          moved = true;
        }
      }
    }
    const auto [place, is_new] = seen_.insert(std::move(state));
    if (is_new) unvisited_.push_back(&*place);
  }

  void visit(const State& state) {
    StepSet ready;
    bool stuck = true;
    for (size_t step = 0; step < steps_.size(); ++step) {
      if (state.finished[step]) continue;
      if (state.issued[step] ? !machine_.can_finish(state, step) : !machine_.can_issue(state, step)) continue;
      stuck = false;
      if (state.issued[step]) ready.set(step);
      make_move(state, step);
    }
    look_for_races(state, ready);
    if (!result_.faults.clashes) look_for_clashes(state, ready);
    if (state.finished.count() == steps_.size()) {
      result_.leftovers.insert(!std::ranges::equal(state.counters, state.asked, std::less_equal()));
    } else if (stuck) {
      result_.faults.hangs = true;
    }
  }

  void make_move(State state, size_t step) {
    if (!state.issued[step]) {
      machine_.issue(state, step);
    } else if (steps_[step].kind == Op::Kind::kLoad) {
      return load(state, step);
    } else {
      machine_.finish(state, step);
    }
    reach(std::move(state));
  }

  void load(const State& state, size_t step) {
    for (int value = 0; value < kMailValues; ++value) {
      if (value != state.mail[steps_[step].word] && !extra_values_[step][value]) continue;
      loaded_[step].set(value);
      State next = state;
      machine_.finish_load(next, step, value);
      reach(std::move(next));
    }
  }

  void look_for_races(const State& state, const StepSet& ready) {
    const auto touches = [&](size_t step, bool from_issue) {
      return from_issue ? state.issued[step] && !state.finished[step] : ready[step];
    };
    for (const Conflict& conflict : conflicts_) {
      if (touches(conflict.a, conflict.a_from_issue) && touches(conflict.b, conflict.b_from_issue))
        result_.faults.races.insert(std::minmax(steps_[conflict.a].line, steps_[conflict.b].line));
    }
  }

  void look_for_clashes(const State& state, const StepSet& ready) {
    for (size_t a = 0; a < steps_.size(); ++a) {
      if (!ready[a] || !uses_counter(steps_[a])) continue;
      for (size_t b = 0; b < a; ++b) {
        if (!ready[b] || !uses_counter(steps_[b]) || steps_[a].word != steps_[b].word) continue;
        const std::optional<int> one_way = counter_after(state, a, b);
        if (!one_way || one_way != counter_after(state, b, a)) result_.faults.clashes = true;
      }
    }
  }

  // Nothing if the first step keeps the second from finishing.
  std::optional<int> counter_after(State state, size_t first, size_t second) const {
    machine_.finish(state, first);
    if (!machine_.can_finish(state, second)) return std::nullopt;
    machine_.finish(state, second);
    return state.counters[steps_[second].word];
  }

  const Machine& machine_;
  const std::vector<Step>& steps_;
  std::vector<Conflict> conflicts_;
  Observable observable_;
  ValuesOfLoads extra_values_;

  std::unordered_set<State, HashOfState> seen_;
  std::vector<const State*> unvisited_;
  ValuesOfLoads loaded_{};
  Explored result_;
};

}  // namespace

std::optional<Explored> explore(const Protocol& protocol, size_t most_states) {
  std::optional<Unrolled> unrolled = unroll(protocol);
  if (!unrolled) return std::nullopt;
  const Machine machine(std::move(*unrolled));
  Explorer explorer(machine, {});
  std::optional<Explored> explored = explorer.run(most_states);
  // What a launch leaves may be credit that the next one uses or wipes, and then there is no warning.
  if (explored && protocol.launches > 1) explored->leftovers.insert(false);
  const auto varies = [](const std::bitset<kMailValues>& values) { return values.count() > 1; };
  if (!explored || std::ranges::none_of(explorer.loaded(), varies)) return explored;

  const std::optional<Explored> steered = Explorer(machine, explorer.loaded()).run(most_states);
  if (!steered) return std::nullopt;
  explored->if_steered = steered->faults;
  return explored;
}

}  // namespace flowverify::judge
