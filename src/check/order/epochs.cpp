#include "check/order/epochs.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "check/order/openings.h"

namespace flowverify::check {
namespace {

using SourceKind = trace::CounterUse::Kind;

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

// The one comparison that ends a spin, if there is one.
std::optional<trace::Test> test_of_spin(const trace::CounterUse& source, const trace::Condition& spin) {
  const std::optional<trace::Test> stays = trace::as_test(spin.formula, 0);
  if (!stays || source.kind == SourceKind::kExchange) return std::nullopt;
  const bool ends_by_swapping = *stays == trace::Test{ir::Comparison::kNotEqual, source.expected};
  if (source.kind == SourceKind::kCompareExchange && !ends_by_swapping) return std::nullopt;
  return trace::negated(*stays);
}

// `use` has the source, the node and the rank.
Use as_read(Use use, const trace::Trace& trace) {
  const trace::CounterUse& source = *use.source;
  use.conditions = trace.conditions_of(source);
  const auto spin = std::ranges::find(use.conditions, true, &trace::Condition::ends_spin);
  use.is_strict = source.kind == SourceKind::kWait;
  use.kind = use.is_strict || spin != use.conditions.end() ? Use::Kind::kWait : Use::Kind::kLoad;
  if (!use.waits()) return use;
  const std::optional<trace::Test> test =
      use.is_strict ? trace::inclusive({source.comparison, source.value}) : test_of_spin(source, *spin);
  if (!test) {
    use.spin = &*spin;
    return use;
  }
  use.comparison = test->comparison;
  use.value = test->bound;
  // The branch that leaves a spin relies on no more than the test.
  const auto is_implied = [&](const trace::Condition& condition) {
    return condition.ends_spin || trace::as_test(condition.formula, condition.result) == test;
  };
  if (std::ranges::all_of(use.conditions, is_implied)) use.conditions = {};
  return use;
}

Use as_change(Use use, const trace::Event& event) {
  const trace::CounterUse& source = *use.source;
  use.kind = source.adds() ? Use::Kind::kAdd : Use::Kind::kSet;
  use.value = source.reset ? 0 : source.take ? -source.value : source.value;
  use.is_strict = event.kind != trace::Event::Kind::kAtomic && !source.take;
  return use;
}

bool is_plain(const Use& use) {
  if (use.changes()) return use.kind == Use::Kind::kSet || use.value >= 0;
  if (use.source->any || use.source->ends_idle_iteration || !use.is_alike_for_all()) return false;
  return !use.waits() || use.waits_plainly();
}

}  // namespace

bool Use::satisfied_by(int64_t held) const {
  if (!waits()) return true;
  if (spin == nullptr) return holds(held, comparison, value);
  return trace::evaluate(spin->formula, held) != 0 || source->leaves(held);
}

bool Use::is_alike(int64_t held) const {
  return source->leaves(held).has_value() == source->changed() &&
         std::ranges::all_of(conditions, [&](const trace::Condition& condition) {
           return condition.ends_spin || trace::evaluate(condition.formula, held) == condition.result;
         });
}

bool Use::is_alike_for_all() const {
  const bool may_swap = source->kind == SourceKind::kExchange || source->kind == SourceKind::kCompareExchange;
  return waits_for(ir::Comparison::kEqual) || (conditions.empty() && !may_swap);
}

std::vector<const Use*> Counter::changes() const {
  std::vector<const Use*> found;
  for (const Use& use : uses) {
    if (use.changes()) found.push_back(&use);
  }
  return found;
}

Counters::Counters(const EventGraph& graph, const Treatments& treatments) {
  size_t most = 0;
  for (const trace::Trace& trace : graph.traces()) {
    for (const trace::CounterUse& use : trace.counter_uses) most += use.reads() && use.changed() ? 2 : 1;
  }
  uses_.reserve(most);
  epochs_.reserve(2 * most);
  Bulk<Use> recorded;
  for (Bulk<Filed>& uses : uses_by_owner(graph)) {
    std::stable_sort(uses.begin(), uses.end());  // quick where the uses are already in order
    for (size_t i = 0; i < uses.size(); ++i) {
      const Filed& filed = uses[i];
      recorded.push_back({.source = filed.use, .node = static_cast<Node>(filed.node), .rank = filed.rank});
      if (i + 1 < uses.size() && uses[i + 1].counter == filed.counter) continue;
      add(graph, recorded, treatments);
      recorded.clear();
    }
  }
}

const Counter* Counters::find(const trace::CounterId& id) const {
  const auto key = [](const trace::CounterId& of) { return std::pair(of.memory.owner, of); };
  const auto found = std::ranges::lower_bound(counters_, key(id), {},
                                              [&](const Counter& counter) { return key(counter.id()); });
  return found != counters_.end() && found->id() == id ? &*found : nullptr;
}

void Counters::add(const EventGraph& graph, std::span<const Use> recorded, const Treatments& treatments) {
  Counter& counter = counters_.emplace_back();
  counter.memory = recorded.front().source->memory;
  counter.index = recorded.front().source->index;
  counter.initial = recorded.front().source->initial;
  counter.is_contended = treatments.contended.contains(counter.id());

  const size_t first = uses_.size();
  size_t finished = 0;
  int32_t version = 0;
  bool has_stale_read = false;
  for (Use use : recorded) {
    const trace::CounterUse& source = *use.source;
    const bool is_finished = use.node != ir::kNone;
    use.version = is_finished && source.version != ir::kNone ? source.version : version;
    has_stale_read |= use.version < version;
    if (source.reads()) uses_.push_back(as_read(use, graph.traces()[use.rank]));
    if (source.changed() && (is_finished || !source.reads())) {
      uses_.push_back(as_change(use, graph.event(use.ref())));
      ++version;
    }
    if (is_finished) finished = uses_.size() - first;
  }
  const std::span<Use> uses = std::span(uses_).subspan(first);
  if (has_stale_read) {
    // The read of an event that also changes the counter stays just before that change.
    std::ranges::stable_sort(uses.first(finished), {},
                             [](const Use& use) { return std::pair(use.version, use.source->changed()); });
  }
  counter.uses = uses.first(finished);
  counter.unfinished = uses.subspan(finished);
  counter.is_plain = std::ranges::all_of(uses, is_plain);
  for (Use use : recorded) {
    use.kind = Use::Kind::kLoad;
    if (use.node != ir::kNone && !use.source->reads() && !use.source->leaves(0)) uses_.push_back(use);
  }
  counter.idle = std::span(uses_).subspan(first + uses.size());
  const bool is_recut = treatments.recut.contains(counter.id());
  const auto has_add = [&](int64_t sign) {
    return std::ranges::any_of(
        uses, [&](const Use& use) { return use.kind == Use::Kind::kAdd && sign * use.value > 0; });
  };
  counter.can_be_recut = !counter.is_plain && !is_recut && has_add(1) && has_add(-1);
  const auto has_no_direction = [](const Use& use) {
    return use.waits() && !use.waits_for(ir::Comparison::kAtLeast) && !use.waits_for(ir::Comparison::kAtMost);
  };
  cut_into_epochs(graph, uses.first(finished), std::ranges::any_of(uses, has_no_direction) != is_recut,
                  counter);
}

void Counters::cut_into_epochs(const EventGraph& graph, std::span<Use> uses, bool signs_take_turns,
                               Counter& counter) {
  const int64_t initial = counter.initial;
  const size_t first = epochs_.size();
  epochs_.push_back({.uses = uses.first(0), .base = initial, .top = initial, .peak = initial});
  for (Use& use : uses) {
    const Epoch last = epochs_.back();
    const bool sets = use.kind == Use::Kind::kSet;
    use.level = sets ? use.value : last.top;
    const bool turns = signs_take_turns && !sets && (use.value > 0) != (last.raised > 0);
    if (use.waits() && !counter.is_contended) {
      find_opening(graph, std::span(epochs_).subspan(first), counter.is_plain, use);
    } else if (use.changes() && (sets != last.sets || use.level != last.top || turns)) {
      const auto here = static_cast<int32_t>(epochs_.size() - first);
      epochs_.push_back({.uses = {&use, 0},
                         .base = last.top,
                         .generation = use.level < last.top ? here : last.generation,
                         .version = use.version,
                         .sets = sets});
    }
    Epoch& epoch = epochs_.back();
    if (use.kind == Use::Kind::kAdd) {
      use.level += use.value;
      epoch.raised += std::max<int64_t>(use.value, 0);
      epoch.step = std::gcd(epoch.step, use.value);
    }
    epoch.uses = {epoch.uses.data(), epoch.uses.size() + 1};
    epoch.top = use.level;
    epoch.peak = std::max(last.peak, use.level);
  }
  counter.epochs = std::span(epochs_).subspan(first);
}

bool is_stuck(const EventGraph& graph, const Counter& counter, const Use& use) {
  const trace::Trace& trace = graph.traces()[use.rank];
  const auto after = trace.after(use.source->event);
  return !use.satisfied_by(counter.level()) &&
         std::all_of(after.begin(), after.end(),
                     [&](trace::EventId id) { return trace.events[id].finished; });
}

}  // namespace flowverify::check
