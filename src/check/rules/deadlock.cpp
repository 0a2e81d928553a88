#include "check/rules/deadlock.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/sorted.h"
#include "check/explain/deadlock_message.h"
#include "check/rules/clashes.h"

namespace flowverify::check {
namespace {

// Picks the unsent signal that most likely explains a stuck wait, among those that were skipped or else among
// those that were not reached. A rank that branched on data is likeliest, and then one that has sent little.
std::optional<UnsentSignal> likeliest(const Counter& counter, std::span<const UnsentSignal> suspects,
                                      bool skipped) {
  std::map<int32_t, int64_t> sent = sent_by_rank(counter);
  const auto innocence = [&](const UnsentSignal& unsent) {
    return std::tuple(!unsent.steered_by_data, sent[unsent.rank], unsent.rank == counter.memory.owner);
  };
  const UnsentSignal* best = nullptr;
  for (const UnsentSignal& unsent : suspects) {
    if ((unsent.bypass != nullptr) != skipped) continue;
    // A rank that by design sends nothing to itself is no suspect.
    const bool by_design = skipped && !unsent.steered_by_data && unsent.rank == counter.memory.owner;
    if (counter.memory.buffer == trace::kBarrierBuffer ? sent[unsent.rank] > 0 : by_design) continue;
    if (best == nullptr || innocence(unsent) < innocence(*best)) best = &unsent;
  }
  return best == nullptr ? std::nullopt : std::optional(*best);
}

// The change that left a value which would have ended the wait, if the wait could have started before that
// was gone.
const Use* value_missed(Order& order, const Stall& stall) {
  const Use& wait = *stall.wait;
  // A `>=` on a counter that has never been lowered can have missed nothing.
  if (stall.counter->is_plain && stall.counter->epochs.back().generation == 0 &&
      wait.waits_for(ir::Comparison::kAtLeast))
    return nullptr;
  const EventGraph& graph = order.graph();
  const std::vector<const Use*> changes = stall.counter->changes();
  const auto would_do = [&](const Use* change) { return wait.satisfied_by(change->level); };
  const auto last = std::find_if(changes.rbegin(), changes.rend(), would_do);
  if (last == changes.rend() || wait.source->leaves((*last)->level)) return nullptr;
  const auto is_after_its_end = [&](trace::EventId earlier) {
    return order.happens_before(last[-1]->node, graph.node({wait.rank, earlier}));
  };
  return std::ranges::any_of(graph.traces()[wait.rank].after(wait.source->event), is_after_its_end) ? nullptr
                                                                                                    : *last;
}

// Atomics stand in loops and in functions that serve many counters, so most of those that did not run are
// innocent.
void clear_innocent_atomics(const ir::Program& program, const EventGraph& graph, const Counter& counter,
                            std::vector<UnsentSignal>& suspects) {
  const std::vector<const Use*> changes = counter.changes();
  const auto statement_of = [&](const Use& use) { return graph.event(use.ref()).statement; };
  // A lock is held if the statement that others are stuck at has changed it last. Only its holder can free
  // it.
  const bool is_held =
      !changes.empty() &&
      std::ranges::count(counter.unfinished, statement_of(*changes.back()), statement_of) > 0;
  const std::vector<UnsentSignal> all = suspects;
  std::erase_if(suspects, [&](const UnsentSignal& unsent) {
    if (!std::holds_alternative<ir::Atomic>(program.statements[unsent.signal].action)) return false;
    if (is_held && unsent.rank != changes.back()->rank) return true;
    const auto has_run = [&](const Use* change) {
      return change->rank == unsent.rank && statement_of(*change) == unsent.signal;
    };
    const auto may_yet_run = [&](const UnsentSignal& other) {
      return other.bypass == nullptr && other.rank == unsent.rank && other.signal == unsent.signal;
    };
    return unsent.bypass != nullptr &&
           (std::ranges::any_of(changes, has_run) || std::ranges::any_of(all, may_yet_run));
  });
}

class Stalls {
 public:
  Stalls(const Describer& describer, Order& order, const Counters& counters) : graph_(order.graph()) {
    std::multimap<int32_t, Stall> by_rank;
    for (const Counter& counter : counters) {
      for (const Use& use : counter.unfinished) {
        if (!is_stuck(graph_, counter, use)) continue;
        if (is_after_kernel(describer.program(), describer.statement(use.ref()))) {
          ended_.insert(use.rank);
        } else {
          by_rank.emplace(use.rank, Stall{&counter, &use});
        }
      }
    }
    for (const auto& [rank, stall] : by_rank) all.push_back(stall);
    find_holders();
    const UnsentSignals senders(describer);
    StraySignals strays(describer, counters);
    std::map<const Counter*, Clues> clues;
    for (Stall& stall : all) {
      const auto [known, fresh] = clues.try_emplace(stall.counter);
      if (fresh) {
        known->second = clues_for(describer.program(), *stall.counter, order, senders);
        known->second.stray = strays.meant_for(*stall.counter, *stall.wait);
      }
      stall.missed = value_missed(order, stall);
      find_reason(stall, known->second);
    }
    // An agent that has missed a value sends nothing more, in this launch or a later one.
    if (std::ranges::none_of(
            all, [](const Stall& stall) { return stall.missed != nullptr && !stall.is_a_consequence; }))
      return;
    for (Stall& stall : all)
      stall.is_a_consequence |= stall.missed == nullptr && stall.behind == ir::kNone && !stall.unsent;
  }

  // The stalls form a wait-for graph in which each is behind at most one other. Following it from any stall
  // ends at a root, which is a cycle or a stall that is behind none. A knot is a root with all that leads to
  // it.
  struct Knot {
    std::vector<int32_t> root;
    std::vector<int32_t> victims;  // the stalls that lead to it
  };
  std::vector<Knot> knots() const {
    constexpr int32_t kOnPath = -2;
    std::vector<Knot> result;
    std::vector<int32_t> knot_of(all.size(), ir::kNone);
    for (int32_t start = 0; start < std::ssize(all); ++start) {
      std::vector<int32_t> path;
      int32_t at = start;
      for (; at != ir::kNone && knot_of[at] == ir::kNone; at = all[at].behind) {
        knot_of[at] = kOnPath;
        path.push_back(at);
      }
      const bool fresh = at == ir::kNone || knot_of[at] == kOnPath;
      const auto root = !fresh            ? path.end()
                        : at == ir::kNone ? path.end() - 1
                                          : std::find(path.begin(), path.end(), at);
      if (fresh) result.push_back({.root = {root, path.end()}});
      const int32_t knot = fresh ? static_cast<int32_t>(result.size()) - 1 : knot_of[at];
      result[knot].victims.insert(result[knot].victims.end(), path.begin(), root);
      for (const int32_t stall : path) knot_of[stall] = knot;
    }
    return result;
  }

  std::vector<Stall> all;  // by rank

 private:
  void find_holders() {
    for (const trace::Trace& trace : graph_.traces()) holders_.emplace_back(trace.events.size(), ir::kNone);
    for (int32_t i = 0; i < std::ssize(all); ++i) holders_[all[i].wait->rank][all[i].wait->source->event] = i;
    for (size_t rank = 0; rank < holders_.size(); ++rank) {
      std::vector<int32_t>& holders = holders_[rank];
      for (trace::EventId event = 0; event < std::ssize(holders); ++event) {
        for (const trace::EventId earlier : graph_.traces()[rank].after(event)) {
          if (holders[event] == ir::kNone) holders[event] = holders[earlier];
        }
      }
    }
  }

  // The stall that keeps an agent from going on: its own, or else that of an agent that it waits to meet.
  int32_t stall_holding(int32_t rank, trace::AgentId agent) const {
    const auto rank_of = [](const Stall& stall) { return stall.wait->rank; };
    const auto first = std::ranges::lower_bound(all, rank, {}, rank_of);
    const auto end = std::ranges::upper_bound(all, rank, {}, rank_of);
    if (first == end) return ir::kNone;
    const auto own = std::find_if(
        first, end, [&](const Stall& stall) { return graph_.event(stall.wait->ref()).agent == agent; });
    return static_cast<int32_t>((own == end ? first : own) - all.begin());
  }

  // What may explain the waits that are stuck on one counter.
  struct Clues {
    bool ambiguous = false;
    const Use* pending = nullptr;  // one of its unfinished signals, from another rank if there is one
    int64_t level_with_pending = 0;
    std::optional<UnsentSignal> skipped;
    std::optional<UnsentSignal> ahead;
    std::optional<StraySignal> stray;
  };

  Clues clues_for(const ir::Program& program, const Counter& counter, Order& order,
                  const UnsentSignals& senders) const {
    const auto clash = find_clash(order, counter);
    std::vector<UnsentSignal> suspects = senders.unsent_to(counter);
    std::erase_if(suspects, [&](const UnsentSignal& unsent) {
      return unsent.bypass == nullptr && ended_.contains(unsent.rank);
    });
    clear_innocent_atomics(program, graph_, counter, suspects);
    Clues clues{.ambiguous = clash && clash->kind != Clash::Kind::kUndecided,
                .level_with_pending = counter.level(),
                .skipped = likeliest(counter, suspects, true),
                .ahead = likeliest(counter, suspects, false)};
    for (const Use& use : counter.unfinished) {
      if (!use.changes() || ended_.contains(use.rank)) continue;
      int64_t& level = clues.level_with_pending;
      level = use.kind == Use::Kind::kAdd ? level + use.value : std::max(level, use.value);
      const bool is_better = clues.pending == nullptr || clues.pending->value == 0 ||
                             (clues.pending->rank == counter.memory.owner && use.value != 0);
      if (is_better) clues.pending = &use;
    }
    return clues;
  }

  void find_reason(Stall& stall, const Clues& clues) const {
    const auto& [ambiguous, pending, level, skipped, ahead, stray] = clues;
    // A surplus in another array may be only credit, so it is the reason only if there is no other.
    // A rank that skipped its signal has most likely skipped its wait too, so what it was sent is no stray.
    const bool is_suspect =
        stray && !(skipped && stray->other_rank && skipped->rank == stray->counter->memory.owner);
    const bool is_near_miss =
        is_suspect && stray->is_sure && !stray->other_array && stray->differences() == 1;
    if (is_near_miss || (is_suspect && (stray->asked == 0 || (!skipped && !ahead)))) stall.stray = stray;
    if (ambiguous) {
      stall.is_a_consequence = true;
    } else if (stall.missed != nullptr) {
      return;  // it is a root, whatever is still to come
    } else if (pending != nullptr &&
               (stall.counter->is_plain ? level >= stall.wait->value : stall.wait->satisfied_by(level))) {
      stall.pending = pending;
      stall.behind = holders_[pending->rank][pending->source->event];
    } else if (stray && !stray->has_rival &&
               (skipped || ahead ? is_near_miss && !(skipped && skipped->steered_by_data) : stray->is_sure)) {
      stall.is_for_stray = true;
    } else if (skipped && (!ahead || skipped->steered_by_data)) {
      stall.unsent = skipped;
    } else if (ahead) {
      stall.unsent = ahead;
      stall.behind = stall_holding(ahead->rank, ahead->agent);
      stall.is_a_consequence =
          std::ranges::any_of(graph_.traces()[ahead->rank].stops, [&](const trace::Stop& stop) {
            return stop.agent == stall.unsent->agent && stop.absent != ir::kNone;
          });
    }
  }

  const EventGraph& graph_;
  // The ranks that only wait for the others to end the kernel too. What they would send next belongs to a
  // later kernel, so it explains nothing.
  std::set<int32_t> ended_;
  // For each rank and event, a stall that holds the event back or is the event itself; or kNone.
  std::vector<std::vector<int32_t>> holders_;
};

std::vector<int64_t> lines_at_fault(const Describer& describer, std::span<const Stall> stalls,
                                    std::span<const int32_t> root) {
  const Stall& first = stalls[root.front()];
  if (first.unsent && first.unsent->bypass != nullptr) {
    return {ir::kNone, line_key(describer.program().statements[first.unsent->signal].where)};
  }
  std::vector<int64_t> lines;
  for (const int32_t stall : root) lines.push_back(line_key(describer.where(stalls[stall].wait->ref())));
  sort_without_repeats(lines);
  return lines;
}

bool add_missed_syncs(const Describer& describer, Causes& causes) {
  bool any = false;
  for (const trace::Trace& trace : describer.graph().traces()) {
    for (const trace::Stop& stop : trace.stops) {
      if (stop.absent == ir::kNone) continue;
      any = true;
      causes.add(FindingKind::kDeadlock, {line_key(describer.program().statements[stop.statement].where)},
                 trace.rank, {trace.rank, ir::kNone},
                 [&] { return explain_missed_sync(describer, trace.rank, stop); });
    }
  }
  return any;
}

}  // namespace

bool is_after_kernel(const ir::Program& program, ir::StatementId statement) {
  return statement != ir::kNone && program.statements[statement].where.line == 0 &&
         std::holds_alternative<ir::Barrier>(program.statements[statement].action);
}

std::map<int32_t, int64_t> sent_by_rank(const Counter& counter) {
  std::map<int32_t, int64_t> sent;
  for (const Use& use : counter.uses) {
    if (!use.changes() || use.source->kind == trace::CounterUse::Kind::kWait || use.value == 0) continue;
    sent[use.rank] += use.kind == Use::Kind::kAdd ? use.value : 1;
  }
  return sent;
}

void find_deadlocks(const Describer& describer, Order& order, const Counters& counters, bool has_stuck_poll,
                    Causes& causes) {
  const Stalls stalls(describer, order, counters);
  const RankPair once{ir::kNone, ir::kNone};  // the finding lists its ranks itself
  if (!add_missed_syncs(describer, causes) && stalls.all.empty() && !has_stuck_poll) {
    causes.add(FindingKind::kDeadlock, {}, 0, once, [&] { return explain_stuck_run(describer); });
  }
  struct Group {
    size_t root = 0;  // how many of `stuck` are the first knot's root
    std::vector<int32_t> stuck;
  };
  std::map<std::vector<int64_t>, Group> groups;
  for (const Stalls::Knot& knot : stalls.knots()) {
    if (stalls.all[knot.root.front()].is_a_consequence) continue;
    Group& group = groups[lines_at_fault(describer, stalls.all, knot.root)];
    if (group.stuck.empty()) group.root = knot.root.size();
    for (const auto* part : {&knot.root, &knot.victims})
      group.stuck.insert(group.stuck.end(), part->begin(), part->end());
  }
  for (const auto& entry : groups) {
    const Group& group = entry.second;
    causes.add(FindingKind::kDeadlock, entry.first, 0, once, [&] {
      const std::span stuck(group.stuck);
      return explain_deadlock(describer, stalls.all, stuck.first(group.root), stuck.subspan(group.root));
    });
  }
}

}  // namespace flowverify::check
