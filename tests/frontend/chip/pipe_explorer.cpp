#include "frontend/chip/pipe_explorer.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace flowverify::pipe_explorer {
namespace {

enum class Phase : uint8_t { kQueued, kRunning, kEnded };

struct State {
  std::vector<Phase> phases;        // by item
  std::map<int, int> last_writers;  // by slot
  bool operator<(const State& other) const {
    return std::tie(phases, last_writers) < std::tie(other.phases, other.last_writers);
  }
};

class Search {
 public:
  Search(const std::vector<Item>& items, bool pipes_overlap) : items_(items), pipes_overlap_(pipes_overlap) {}

  bool is_sound_from(const State& state) {
    if (!seen_.insert(state).second) return true;
    bool moved = false;
    for (int i = 0; i < std::ssize(items_); ++i) {
      State next = state;
      if (state.phases[i] == Phase::kQueued && can_start(state, i)) {
        if (!start(next, i)) return false;
      } else if (state.phases[i] == Phase::kRunning && can_end(state, i)) {
        next.phases[i] = Phase::kEnded;
      } else {
        continue;
      }
      moved = true;
      if (!is_sound_from(next)) return false;
    }
    return moved || is_clean_end(state);
  }

 private:
  template <class Test>
  bool all_earlier_on_pipe(int index, Test test) const {
    for (int i = 0; i < index; ++i) {
      if (items_[i].pipe == items_[index].pipe && !test(i)) return false;
    }
    return true;
  }

  bool pipe_is_drained(const State& state, int index) const {
    return all_earlier_on_pipe(index, [&](int i) { return state.phases[i] == Phase::kEnded; });
  }

  // The sets that have fired, less the waits that have consumed one, of the flag that a set or a wait names.
  int level(const State& state, const Item& named) const {
    const auto ends = [](const Item& item) {
      return item.kind == Item::Kind::kSet ? std::tuple(item.pipe, item.other_pipe, item.id)
                                           : std::tuple(item.other_pipe, item.pipe, item.id);
    };
    int level = 0;
    for (size_t i = 0; i < items_.size(); ++i) {
      if (state.phases[i] != Phase::kEnded || ends(items_[i]) != ends(named)) continue;
      level += int{items_[i].kind == Item::Kind::kSet} - int{items_[i].kind == Item::Kind::kWait};
    }
    return level;
  }

  bool can_start(const State& state, int index) const {
    if (!all_earlier_on_pipe(index, [&](int i) { return state.phases[i] != Phase::kQueued; })) return false;
    switch (items_[index].kind) {
      case Item::Kind::kInstruction: return pipes_overlap_ || pipe_is_drained(state, index);
      case Item::Kind::kSet: return true;
      case Item::Kind::kWait: return level(state, items_[index]) > 0;
      case Item::Kind::kBarrier: break;
    }
    return pipe_is_drained(state, index);
  }

  bool can_end(const State& state, int index) const {
    return items_[index].kind != Item::Kind::kSet || pipe_is_drained(state, index);
  }

  bool reads_slot(const Item& item, int slot) const {
    return std::ranges::any_of(item.reads, [&](int maker) { return items_[maker].slot == slot; });
  }

  // False if starting it is a fault.
  bool start(State& state, int index) const {
    const Item& item = items_[index];
    const bool takes_time = item.kind == Item::Kind::kInstruction || item.kind == Item::Kind::kSet;
    for (size_t i = 0; i < items_.size(); ++i) {
      const Item& other = items_[i];
      if (state.phases[i] != Phase::kRunning) continue;
      const bool both_write = item.slot >= 0 && item.slot == other.slot && item.pipe != other.pipe;
      if (both_write || reads_slot(item, other.slot) || reads_slot(other, item.slot)) return false;
    }
    for (const int maker : item.reads) {
      const auto writer = state.last_writers.find(items_[maker].slot);
      if (writer == state.last_writers.end() || writer->second != maker) return false;
    }
    if (item.slot >= 0) state.last_writers[item.slot] = index;
    state.phases[index] = takes_time ? Phase::kRunning : Phase::kEnded;
    return true;
  }

  bool is_clean_end(const State& state) const {
    return std::ranges::count(state.phases, Phase::kEnded) == std::ssize(items_) &&
           std::ranges::none_of(items_, [&](const Item& item) {
             return item.kind == Item::Kind::kSet && level(state, item) != 0;
           });
  }

  const std::vector<Item>& items_;
  const bool pipes_overlap_;
  std::set<State> seen_;
};

}  // namespace

bool is_sound(const std::vector<Item>& items, bool pipes_overlap) {
  return Search(items, pipes_overlap).is_sound_from({std::vector(items.size(), Phase::kQueued)});
}

}  // namespace flowverify::pipe_explorer
