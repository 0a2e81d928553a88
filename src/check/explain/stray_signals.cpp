#include "check/explain/stray_signals.h"

#include <algorithm>

#include "base/sorted.h"
#include "check/explain/partial_evaluator.h"
#include "ir/alias_families.h"

namespace flowverify::check {
namespace {

// After this many statements of one rank, a loop is gone through only once, with its index unknown.
constexpr int64_t kStatementsUnrolled = 20'000;
constexpr size_t kMostSurpluses = 4096;
constexpr int64_t kAnyValue = INT64_MAX;

}  // namespace

// Goes through one launch of one rank's program, run or not, and notes what its waits ask for. With no
// launch given, it notes what they may ask for in any.
class StraySignals::Search {
 public:
  Search(const StraySignals& strays, const trace::Trace& trace, Known launch, Demands& demands)
      : strays_(strays),
        program_(strays.describer_.program()),
        value_(strays.outline_, trace, ir::kNone),
        rank_(trace.rank),
        demands_(demands) {
    if (launch) value_.set_launch(*launch);
  }

  void visit(const ir::Block& block, bool may_spin) {
    for (const ir::StatementId id : block) visit(program_.statements[id], may_spin);
  }

 private:
  void visit(const ir::Statement& statement, bool may_spin) {
    ++visited_;
    const ir::Action& action = statement.action;
    if (const auto* wait = std::get_if<ir::Wait>(&action)) {
      const bool is_plain =
          !wait->reset && !wait->take &&
          (wait->comparison == ir::Comparison::kAtLeast || wait->comparison == ir::Comparison::kEqual);
      ask(wait->counters, rank_, is_plain ? value_(wait->value).value_or(kAnyValue) : kAnyValue);
    } else if (const auto* atomic = std::get_if<ir::Atomic>(&action)) {
      if (atomic->reads() && (may_spin || !atomic->writes())) read(*atomic);
    } else if (const auto* loop = std::get_if<ir::For>(&action)) {
      unroll(loop->index, value_(loop->begin), value_(loop->end),
             loop->step == ir::kNone ? 1 : value_(loop->step), loop->body, may_spin);
    } else if (const auto* agents = std::get_if<ir::Parallel>(&action)) {
      unroll(agents->index, value_(agents->begin), value_(agents->end), 1, agents->body, may_spin);
    } else if (const auto* branch = std::get_if<ir::If>(&action)) {
      const Known condition = value_(branch->condition);
      if (condition.value_or(1) != 0) visit(branch->then, may_spin);
      if (condition.value_or(0) == 0) visit(branch->otherwise, may_spin);
    } else {
      for (const ir::Block* block : blocks_run_by(program_, statement))
        visit(*block, may_spin || std::holds_alternative<ir::While>(action));
    }
  }

  void unroll(ir::ScalarId index, Known at, Known end, Known step, const ir::Block& body, bool may_spin) {
    while (at && end && step && *step != 0 && visited_ < kStatementsUnrolled) {
      if (*step > 0 ? *at >= *end : *at <= *end) return;
      value_.set_index(index, at);
      visit(body, may_spin);
      ++visited_;
      at = ir::apply(ir::ExprKind::kAdd, *at, *step);
    }
    value_.set_index(index, std::nullopt);
    visit(body, may_spin);
  }

  void read(const ir::Atomic& atomic) {
    if (!atomic.word) {
      const std::vector<int32_t>& part =
          part_with(program_.groups[program_.buffers[atomic.counter.buffer].group], rank_);
      const int64_t peer = value_(atomic.peer).value_or(ir::kNone);
      return ask(atomic.counter, peer >= 0 && peer < std::ssize(part) ? part[peer] : ir::kNone, kAnyValue);
    }
    const Known address = value_(atomic.word->address);
    const ir::Allocation* allocation = address ? program_.address_space.allocation_below(*address) : nullptr;
    if (!address || allocation == nullptr) return ask({ir::kNone, ir::kNone, ir::kNone}, kAnyValue);
    ask({strays_.families_[allocation->buffer], allocation->rank, *address - allocation->address}, kAnyValue);
  }

  void ask(const ir::Region& counters, int64_t owner, int64_t value) {
    const std::vector<int64_t>& shape = strays_.describer_.shape_of(counters.buffer);
    const Known index = shape.empty() ? 0 : value_.index_of(counters, shape);
    ask({strays_.families_[counters.buffer], owner, index.value_or(ir::kNone)}, value);
  }

  void ask(const Target& target, int64_t value) { demands_[target] = std::max(demands_[target], value); }

  const StraySignals& strays_;
  const ir::Program& program_;
  PartialEvaluator value_;
  int32_t rank_;
  Demands& demands_;
  int64_t visited_ = 0;
};

StraySignals::StraySignals(const Describer& describer, const Counters& counters)
    : describer_(describer),
      counters_(counters),
      outline_(describer.program()),
      families_(ir::alias_families(describer.program())) {
  for (const Counter& counter : counters) {
    const auto is_remote = [&](const Use& use) { return use.changes() && use.rank != counter.memory.owner; };
    if (std::ranges::any_of(counter.uses, is_remote) || std::ranges::any_of(counter.unfinished, is_remote))
      remote_.insert(counter.memory.buffer);
  }
}

const std::vector<StraySignal>& StraySignals::surpluses_of(int64_t launch) {
  const auto [known, is_new] = surpluses_.try_emplace(launch);
  if (!is_new) return known->second;
  Demands demands;
  Demands later;
  for (const trace::Trace& trace : describer_.graph().traces()) {
    // The trace has all the waits of a rank that has come to the end of that launch.
    const bool has_more = std::ranges::any_of(
        trace.stops, [&](const trace::Stop& stop) { return trace::launch_of(trace, stop.scope) <= launch; });
    if (has_more) Search(*this, trace, launch, demands).visit(describer_.program().main, false);
    for (const Known other : {Known(launch + 1), Known()})
      Search(*this, trace, other, later).visit(describer_.program().main, false);
  }
  for (const Counter& counter : counters_) {
    if (known->second.size() == kMostSurpluses) break;
    if (const auto surplus = surplus_of(counter, launch, demands, later)) known->second.push_back(*surplus);
  }
  return known->second;
}

std::optional<StraySignal> StraySignals::surplus_of(const Counter& counter, int64_t launch,
                                                    const Demands& demands, const Demands& later) const {
  if (counter.memory.buffer == trace::kBarrierBuffer) return std::nullopt;
  StraySignal surplus{.counter = &counter, .level = counter.initial};
  bool is_signalled = false;
  for (const auto uses : {counter.uses, counter.unfinished}) {
    for (const Use& use : uses) {
      if (use.changes()) {
        if (use.node == ir::kNone || describer_.launch_of(use.ref()) > launch) continue;
        surplus.level =
            ir::apply(ir::ExprKind::kWrappingAdd, use.kind == Use::Kind::kAdd ? surplus.level : 0, use.value)
                .value_or(0);
        is_signalled |= describer_.launch_of(use.ref()) == launch;
      } else if (use.waits_plainly() && !use.source->reset && !use.source->take) {
        surplus.asked = std::max(surplus.asked, use.value);
      } else if (use.waits() || !use.source->changed() || !use.is_alike_for_all()) {
        return std::nullopt;  // the counter has a reader for which any level may be right
      }
    }
  }
  const int64_t family = families_[counter.memory.buffer];
  const int64_t owner = counter.memory.owner;
  const int64_t index = trace::offset_of_word(counter.index);
  const auto demand = [](const Demands& of, const Target& target) {
    return of.contains(target) ? of.at(target) : 0;
  };
  const auto may_ask = [&](const Demands& of) {
    return std::max({demand(of, {family, owner, ir::kNone}), demand(of, {family, ir::kNone, index}),
                     demand(of, {family, ir::kNone, ir::kNone}),
                     demand(of, {ir::kNone, ir::kNone, ir::kNone})}) > 0;
  };
  surplus.asked = std::max(surplus.asked, demand(demands, {family, owner, index}));
  if (!is_signalled || surplus.level <= std::max(surplus.asked, counter.initial)) return std::nullopt;
  surplus.is_asked_later = demand(later, {family, owner, index}) >= surplus.level;
  if (surplus.is_asked_later && surplus.asked == 0) return std::nullopt;  // it is credit for a later launch
  const bool is_in_doubt = may_ask(demands) || may_ask(later);
  if (is_in_doubt && surplus.asked > 0) return std::nullopt;
  surplus.is_sure = !is_in_doubt && !surplus.is_asked_later;
  return surplus;
}

// Sound kernels send signals that nothing needs: some copies of an `@ all`, and a rank's own in a loop over
// its peers. A rank's signal to itself is a suspect only where no other rank takes part.
bool StraySignals::may_be_spare(const Use& signal, const Counter& astray, const Counter& counter) const {
  const ir::Action& action = describer_.program().statements[describer_.statement(signal.ref())].action;
  if (const auto* sent = std::get_if<ir::Signal>(&action); sent != nullptr && sent->peer == ir::kNone)
    return true;
  return signal.rank == astray.memory.owner &&
         (signal.rank != counter.memory.owner || remote_.contains(counter.memory.buffer) ||
          remote_.contains(astray.memory.buffer));
}

// The likeliest is from a rank that has not signalled the right counter, from the wait's own iteration, and
// late. One that may be spare is never chosen, but it is a rival, since the surplus may be its doing.
void StraySignals::choose_signal(StraySignal& stray, const Counter& counter, const Use& wait) const {
  const int64_t launch = describer_.launch_of(wait.ref());
  const auto is_sent = [&](const Use& use) {
    return use.changes() && describer_.launch_of(use.ref()) == launch;
  };
  std::set<int32_t> heard;
  for (const Use& use : counter.uses) {
    if (is_sent(use)) heard.insert(use.rank);
  }
  const auto likelihood = [&](const Use& use) {
    return std::pair(!heard.contains(use.rank),
                     std::is_eq(describer_.compare_iterations(use.ref(), wait.ref())));
  };
  for (const Use& use : stray.counter->uses) {
    if (!is_sent(use) || may_be_spare(use, *stray.counter, counter)) continue;
    if (stray.signal == nullptr || likelihood(use) >= likelihood(*stray.signal)) stray.signal = &use;
  }
  if (stray.signal == nullptr) return;
  for (const Use& use : stray.counter->uses) {
    if (!is_sent(use) || (heard.contains(use.rank) && !heard.contains(stray.signal->rank))) continue;
    stray.senders.push_back(use.rank);
    stray.has_rival |= use.rank != stray.signal->rank || may_be_spare(use, *stray.counter, counter);
  }
  sort_without_repeats(stray.senders);
}

std::optional<StraySignal> StraySignals::meant_for(const Counter& counter, const Use& wait) {
  if (counter.memory.buffer == trace::kBarrierBuffer) return std::nullopt;
  const auto innocence = [](const StraySignal& stray) {
    return std::tuple(stray.differences(), !stray.is_sure, stray.other_array, stray.asked > 0,
                      stray.other_rank);
  };
  std::optional<StraySignal> best;
  for (StraySignal stray : surpluses_of(describer_.launch_of(wait.ref()))) {
    const trace::Memory& memory = stray.counter->memory;
    stray.other_array = memory.buffer != counter.memory.buffer || memory.instance != counter.memory.instance;
    stray.other_index = trace::offset_of_word(stray.counter->index) != trace::offset_of_word(counter.index);
    stray.other_rank = memory.owner != counter.memory.owner;
    if (stray.differences() == 0 || (stray.other_array && stray.other_rank)) continue;
    if ((!stray.is_sure && stray.other_array) || (best && innocence(*best) < innocence(stray))) continue;
    choose_signal(stray, counter, wait);
    if (stray.signal == nullptr) continue;
    if (!best || innocence(stray) < innocence(*best)) {
      best = std::move(stray);
    } else if (describer_.where(stray.signal->ref()).line != describer_.where(best->signal->ref()).line ||
               (stray.other_rank && stray.signal->rank != best->signal->rank)) {
      best->has_rival = true;
    }
  }
  return best;
}

}  // namespace flowverify::check
