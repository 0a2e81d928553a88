#include "check/order/epochs.h"

#include <algorithm>
#include <tuple>

namespace flowverify::check {
namespace {

// A use of a counter, with the keys that sort it by counter and then into the run's order.
struct Filed {
  std::tuple<ir::BufferId, int32_t, int64_t> counter;
  uint32_t node = 0;  // unsigned, so that an unfinished use, which has kNone, sorts last
  int32_t rank = 0;
  const trace::CounterUse* use = nullptr;

  bool operator<(const Filed& other) const {
    return std::tie(counter, node) < std::tie(other.counter, other.node);
  }
};

std::vector<Bulk<Filed>> uses_by_owner(const EventGraph& graph) {
  std::vector<Bulk<Filed>> owners(graph.traces().size());
  for (int32_t rank = 0; rank < std::ssize(owners); ++rank) {
    for (const trace::CounterUse& use : graph.traces()[rank].counter_uses) {
      owners[use.memory.owner].push_back({{use.memory.buffer, use.memory.instance, use.index},
                                          static_cast<uint32_t>(graph.node({rank, use.event})),
                                          rank,
                                          &use});
    }
  }
  return owners;
}

// No schedule takes the counter below this.
int64_t lowest_level(std::span<const Use> uses) {
  int64_t lowest = 0;
  for (const Use& use : uses) {
    if (use.kind == Use::Kind::kAdd && use.value < 0) return INT64_MIN;
    if (use.kind == Use::Kind::kSet) lowest = std::min(lowest, use.value);
  }
  return lowest;
}

// The earliest epoch since which the wait's condition has held without a break. The last of `epochs` is the
// one in which the wait finished.
int32_t opening_epoch(std::span<const Epoch> epochs, const Use& wait) {
  auto at = static_cast<int32_t>(epochs.size()) - 1;
  if (wait.kind == Use::Kind::kWaitEqual) {
    while (at > 0 && epochs[at].base == wait.value) --at;
    return at;
  }
  while (true) {
    const int32_t generation = epochs[at].generation;
    const auto reached = std::partition_point(epochs.begin() + generation, epochs.begin() + at,
                                              [&](const Epoch& epoch) { return epoch.top < wait.value; });
    at = static_cast<int32_t>(reached - epochs.begin());
    if (at > generation || at == 0) return at;
    --at;  // it held even before the counter was lowered
  }
}

}  // namespace

Counters::Counters(const EventGraph& graph) {
  size_t most = 0;
  for (const trace::Trace& trace : graph.traces()) {
    for (const trace::CounterUse& use : trace.counter_uses) most += use.reset ? 2 : 1;
  }
  uses_.reserve(most);
  epochs_.reserve(2 * most);
  Bulk<Use> recorded;
  for (Bulk<Filed>& uses : uses_by_owner(graph)) {
    std::stable_sort(uses.begin(), uses.end());  // quick where the uses are already in order
    for (size_t i = 0; i < uses.size(); ++i) {
      const Filed& filed = uses[i];
      recorded.push_back({.source = filed.use,
                          .value = filed.use->value,
                          .node = static_cast<Node>(filed.node),
                          .rank = filed.rank,
                          .kind = filed.use->kind});
      if (i + 1 < uses.size() && uses[i + 1].counter == filed.counter) continue;
      add(recorded);
      recorded.clear();
    }
  }
}

void Counters::add(std::span<const Use> recorded) {
  Counter& counter = counters_.emplace_back();
  counter.memory = recorded.front().source->memory;
  counter.index = recorded.front().source->index;

  const int64_t lowest = lowest_level(recorded);
  const size_t first = uses_.size();
  size_t unfinished = 0;
  for (const Use& use : recorded) {
    const bool idle = (use.kind == Use::Kind::kAdd && use.value == 0) ||
                      (use.kind == Use::Kind::kWaitAtLeast && use.value <= lowest);
    if (!idle) uses_.push_back(use);
    if (use.node == ir::kNone) {
      unfinished += idle ? 0 : 1;
    } else if (use.source->reset) {
      Use& reset = uses_.emplace_back(use);
      reset.kind = Use::Kind::kSet;
      reset.value = 0;
    }
  }
  const std::span<Use> uses = std::span(uses_).subspan(first);
  counter.uses = uses.first(uses.size() - unfinished);
  counter.unfinished = uses.last(unfinished);
  cut_into_epochs(uses.first(counter.uses.size()), counter);
}

void Counters::cut_into_epochs(std::span<Use> uses, Counter& counter) {
  const size_t first = epochs_.size();
  epochs_.push_back({.uses = uses.first(0)});
  for (Use& use : uses) {
    const Epoch last = epochs_.back();
    const bool sets = use.kind == Use::Kind::kSet;
    use.level = sets ? use.value : last.top;
    if (use.waits()) {
      if (counter.outlier == nullptr) use.opening = opening_epoch(std::span(epochs_).subspan(first), use);
    } else if (sets != last.sets || use.level != last.top) {
      const auto here = static_cast<int32_t>(epochs_.size() - first);
      epochs_.push_back({.uses = {&use, 0},
                         .base = last.top,
                         .generation = use.level < last.top ? here : last.generation,
                         .sets = sets});
    }
    if (use.kind == Use::Kind::kAdd) {
      use.level += use.value;
      if (use.value < 0 && counter.outlier == nullptr) counter.outlier = &use;
    }
    Epoch& epoch = epochs_.back();
    epoch.uses = {epoch.uses.data(), epoch.uses.size() + 1};
    epoch.top = use.level;
    epoch.peak = std::max(last.peak, use.level);
  }
  counter.epochs = std::span(epochs_).subspan(first);
}

bool is_stuck(const EventGraph& graph, const Counter& counter, const Use& use) {
  const trace::Trace& trace = graph.traces()[use.rank];
  const auto after = trace.after(use.source->event);
  return use.waits() && !use.satisfied_by(counter.level()) &&
         std::all_of(after.begin(), after.end(),
                     [&](trace::EventId id) { return trace.events[id].finished; });
}

}  // namespace flowverify::check
