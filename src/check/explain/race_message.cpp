// Says why two accesses race: the signals and waits that were probably meant to order them, and where that
// chain breaks.

#include "check/explain/race_message.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <compare>
#include <optional>
#include <set>

#include "check/explain/counted_values.h"
#include "check/explain/diagram_builder.h"
#include "check/explain/unequal_tiling.h"

namespace flowverify::check {
namespace {

using Inserted = Edit::Inserted;

// How many nodes or touches one search looks at. Anything further off would not help the reader.
constexpr size_t kHorizon = 2048;

// A signal, and a wait that it helps to release.
struct Hop {
  Node signal = 0;
  Node wait = 0;
};

// Whether `a` would come first if both were on one rank.
bool earlier_in_program(const Describer& describer, Node a, Node b) {
  const EventGraph& graph = describer.graph();
  if (const auto order = describer.compare_iterations(graph.ref(a), graph.ref(b)); std::is_neq(order))
    return std::is_lt(order);
  const ir::Location at_a = describer.where(graph.ref(a));
  const ir::Location at_b = describer.where(graph.ref(b));
  const bool both_unrolled = at_a.repeat != ir::kNone && at_b.repeat != ir::kNone;
  return both_unrolled ? at_a.repeat <= at_b.repeat : at_a.line <= at_b.line;
}

// Whether the read already follows a write of the elements that it shares with `write`.
bool has_its_data(Order& order, std::span<const Touch> touches, const Touch& read, const Touch& write) {
  const auto before = touches.first(&read - touches.data());
  const auto near = before.last(std::min(before.size(), kHorizon));
  return std::any_of(near.begin(), near.end(), [&](const Touch& touch) {
    return !touch.reads() && overlap(touch.box, read.box) && overlap(touch.box, write.box) &&
           order.has_short_path(touch.node, read.node);
  });
}

// Whether the author most likely meant `a` to come before `b`.
bool meant_first(const Describer& describer, Order& order, std::span<const Touch> touches, const Touch& a,
                 const Touch& b) {
  const EventGraph& graph = order.graph();
  if (describer.in_one_thread(graph.ref(a.node), graph.ref(b.node)) &&
      describer.program().order == ir::Order::kSequential) {
    return graph.ref(a.node).event < graph.ref(b.node).event;
  }
  // Agents with different roles run different code, so the order of their lines says nothing.
  const bool in_agents =
      graph.event(a.node).agent != trace::kMainAgent && graph.event(b.node).agent != trace::kMainAgent;
  if (a.reads()) {
    return (earlier_in_program(describer, a.node, b.node) || (in_agents && a.node < b.node)) &&
           has_its_data(order, touches, a, b);
  }
  if (b.reads()) return !meant_first(describer, order, touches, b, a);
  return earlier_in_program(describer, a.node, b.node);
}

class RaceMessage {
 public:
  RaceMessage(const Describer& describer, Order& order, const trace::Memory& memory, const Touch& first,
              const Touch& second)
      : describer_(describer),
        order_(order),
        graph_(order.graph()),
        memory_(memory),
        first_(first),
        second_(second),
        picture_(describer) {}

  Explanation tell() {
    finding_.message = headline();
    finding_.sites = {describer_.site(ref(second_.node)), describer_.site(ref(first_.node))};
    for (const Touch* touch : {&first_, &second_}) {
      const EventRef event = ref(touch->node);
      picture_.blame(picture_.step(event),
                     fmt::format("{} {}", noun(touch->node), describer_.elements(memory_, touch->box)));
    }
    if (graph_.event(second_.node).statement == ir::kNone) {
      tell_end_of_launch();
    } else if (rank(first_.node) == rank(second_.node) &&
               ((is_sequential() && in_first_thread(second_.node)) ||
                (!sent_signal() && chain_to_second().empty()))) {
      tell_no_signals();
    } else {
      tell_signals();
    }
    // A barrier holds up every rank, so it is the last resort.
    if (rank(first_.node) != rank(second_.node))
      propose_barrier(remedies_, statement(first_.node), statement(second_.node));
    finding_.diagram = picture_.finish();
    return {std::move(finding_), std::move(remedies_)};
  }

 private:
  EventRef ref(Node node) const { return graph_.ref(node); }
  int32_t rank(Node node) const { return graph_.rank(node); }
  std::string the(Node node) const {
    return fmt::format("the {} on {}", noun(node), describer_.line(ref(node)));
  }
  std::string line(Node node) const { return describer_.line(describer_.where(ref(node))); }
  std::string whose(Node node) const { return describer_.whose(ref(node)); }
  std::string_view noun(Node node) const { return describer_.noun(ref(node)); }
  ir::StatementId statement(Node node) const { return graph_.event(node).statement; }
  bool is_sequential() const { return describer_.program().order == ir::Order::kSequential; }
  bool in_first_thread(Node node) const { return describer_.in_one_thread(ref(first_.node), ref(node)); }
  void link(Node from, Node to, Diagram::Link link) { picture_.link(ref(from), ref(to), link); }
  void note(std::string text) { finding_.notes.push_back(std::move(text)); }
  void propose(std::vector<Edit> edits, std::string reason = {}) {
    remedies_.push_back({std::move(edits), std::move(reason)});
  }

  std::string first_party() const {
    if (!in_first_thread(second_.node)) return describer_.who(ref(first_.node));
    if (graph_.event(first_.node).peer != ir::kNone) return fmt::format("its own {}", noun(first_.node));
    return first_.line == second_.line ? "another run of that line" : line(first_.node);
  }

  std::string headline() const {
    const std::vector<trace::Interval> shared = trace::intersection(first_.box, second_.box);
    const int32_t actor = rank(second_.node);
    return fmt::format("{} may {} {}{} while {} is still {} it", describer_.who(ref(second_.node)),
                       verb_for(second_.mode), describer_.elements(memory_, shared),
                       memory_.owner == actor ? "" : fmt::format(" on rank {}", memory_.owner), first_party(),
                       participle_for(first_.mode));
  }

  void tell_end_of_launch() {
    link(first_.node, second_.node, Diagram::Link::kMissing);
    finding_.message = fmt::format("rank {} may end its launch while its get is still writing the output {}",
                                   rank(first_.node), describer_.elements(memory_, first_.box));
    finding_.sites.erase(finding_.sites.begin());
    note("the get is async, and the end of a launch does not wait for it");
    propose({insert_after(Inserted::kQuiet, statement(first_.node))});
  }

  void tell_no_signals() {
    link(first_.node, second_.node, Diagram::Link::kMissing);
    if (first_.line != second_.line) {
      note(fmt::format("{} does not follow {}", the(second_.node), the(first_.node)));
    } else {
      note(fmt::format("nothing orders these two runs of {}", line(first_.node)));
    }
    propose_to_follow(second_.node);
  }

  void tell_signals() {
    if (is_on_word(first_) != is_on_word(second_)) return tell_plain_access_of_word();
    const std::vector<Hop> heard = chain_to_second();
    if (tell_if_wait_is_stale() || (!heard.empty() && tell_if_wait_is_weak(heard))) return;
    // A signal that precedes the access, when another follows it, belongs to an earlier step.
    const std::optional<Hop> sent = sent_signal();
    if (!heard.empty() && (!sent || issued_after_first(heard.front().signal))) {
      tell_chain(heard);
    } else if (sent && (has_sync() || !comes_after_second(sent->wait))) {
      tell_unused(*sent);
    } else {
      link(first_.node, second_.node, Diagram::Link::kMissing);
      if (graph_.has(trace::Event::Kind::kPoll)) {
        note(fmt::format("nothing that {} waits or polls for before {} follows {}",
                         describer_.who(ref(second_.node)), the(second_.node), whose(first_.node)));
      } else {
        note(fmt::format("{} waits for no signal from {} before {}", describer_.who(ref(second_.node)),
                         describer_.who(ref(first_.node)), the(second_.node)));
      }
      if (rank(first_.node) == rank(second_.node)) propose_to_follow(second_.node);
    }
  }

  static bool is_on_word(const Touch& touch) {
    return touch.mode == trace::Access::Mode::kWordRead || touch.mode == trace::Access::Mode::kWordUpdate;
  }

  // The word cannot itself order the two, so the signals that go through it explain nothing.
  void tell_plain_access_of_word() {
    const Node atomic = is_on_word(first_) ? first_.node : second_.node;
    const Touch& plain = is_on_word(first_) ? second_ : first_;
    link(first_.node, second_.node, Diagram::Link::kMissing);
    note(fmt::format("{} is not atomic, and nothing orders it with {}", the(plain.node), whose(atomic)));
    if (!plain.reads())
      note(fmt::format("so the {} may get the value from before it, or lose what it has sent", noun(atomic)));
    if (rank(atomic) == rank(plain.node)) propose_to_follow(second_.node);
  }

  void tell_unused(Hop sent) {
    link(first_.node, sent.signal, Diagram::Link::kOrder);
    link(sent.signal, sent.wait, Diagram::Link::kSignal);
    link(sent.wait, second_.node, Diagram::Link::kMissing);
    note(fmt::format("{} follows the {} and releases {}, but the {} does not follow that", the(sent.signal),
                     noun(first_.node), whose(sent.wait), noun(second_.node)));
    const ir::StatementId wait = statement(sent.wait);
    if (lacks_thread_barrier(sent.wait, second_.node)) {
      propose_thread_barrier(sent.wait, second_.node);
    } else if (!describer_.in_one_thread(ref(sent.wait), ref(second_.node))) {
      propose({insert_before(Inserted::kSync, statement(second_.node))}, "the wait is in another agent");
      propose({insert_after(Inserted::kSync, wait)}, "the wait is in another agent");
    } else {
      propose({is_sequential() ? move_above(wait, statement(second_.node))
                               : depend_on(statement(second_.node), wait)});
    }
  }

  void draw_chain(std::span<const Hop> hops) {
    for (size_t i = 0; i < hops.size(); ++i) {
      link(hops[i].signal, hops[i].wait, Diagram::Link::kSignal);
      link(hops[i].wait, i + 1 < hops.size() ? hops[i + 1].signal : second_.node, Diagram::Link::kOrder);
    }
  }

  void tell_chain(std::span<const Hop> hops) {
    draw_chain(hops);
    link(first_.node, hops.front().signal, Diagram::Link::kMissing);
    for (size_t i = hops.size(); i-- > 0;) {
      note(fmt::format("{} is released by {}, which {}",
                       i + 1 == hops.size() ? the(hops[i].wait) : whose(hops[i].wait), whose(hops[i].signal),
                       i > 0 ? "follows " + the(hops[i - 1].wait)
                             : fmt::format("does not follow the {}", noun(first_.node))));
    }
    if (!explain_unequal_tiling(describer_, ref(hops.front().signal), finding_))
      propose_to_follow(hops.front().signal);
  }

  // The last wait for the counter of `signal` that comes before the second access in its thread, or kNone.
  Node wait_meant_for(Node signal) const {
    const trace::CounterId counter = use_at(signal)->counter();
    const trace::Trace& trace = graph_.traces()[rank(second_.node)];
    if (counter.memory.buffer == trace::kBarrierBuffer || counter.memory.owner != trace.rank)
      return ir::kNone;
    const auto end =
        std::ranges::lower_bound(trace.counter_uses, ref(second_.node).event, {}, &trace::CounterUse::event);
    const auto before = std::span(trace.counter_uses.begin(), end);
    const auto near = before.last(std::min(before.size(), kHorizon));
    for (size_t position = near.size(); position-- > 0;) {
      const Node wait = graph_.node({trace.rank, near[position].event});
      if (near[position].counter() == counter && wait != ir::kNone && quorum_of_wait(wait) != nullptr &&
          order_.has_short_path(wait, second_.node))
        return wait;
    }
    return ir::kNone;
  }

  // Explains the race if a signal follows the first access and a wait for it precedes the second, but the
  // signals of an earlier launch or iteration have already released that wait. Returns whether that is so.
  bool tell_if_wait_is_stale() {
    constexpr size_t kMostSignals = 64;
    size_t tried = 0;
    return any_after_first([&](Node meant) {
      if (!graph_.event(meant).lands || use_at(meant) == nullptr || ++tried > kMostSignals) return false;
      const Node wait = wait_meant_for(meant);
      if (wait == ir::kNone || gate_of_wait(wait).arrived == 0 || order_.has_short_path(wait, meant))
        return false;
      // A wait of an earlier round than both accesses was meant for that round's signal.
      if (std::is_lt(describer_.compare_iterations(ref(wait), ref(meant))) &&
          std::is_lt(describer_.compare_iterations(ref(wait), ref(second_.node))))
        return false;
      const Node old = last_needed_of_earlier_rounds(wait, meant);
      if (old == ir::kNone) return false;
      link(first_.node, meant, Diagram::Link::kOrder);
      link(meant, wait, Diagram::Link::kMissing);
      draw_chain(std::array{Hop{old, wait}});
      tell_weak(meant, wait);
      note(fmt::format("`{}` is released by {} signal, which the counter still holds: {}",
                       describer_.label(ref(wait)), describer_.earlier_round(ref(old), ref(meant)),
                       whose(old)));
      return true;
    });
  }

  // If the signals of earlier rounds than that of `meant` are enough for `wait`, the last of those that it
  // needs.
  Node last_needed_of_earlier_rounds(Node wait, Node meant) const {
    int64_t landed = 0;
    for (const Quorum::Signal& signal : quorum_of_wait(wait)->signals) {
      if (!std::is_lt(describer_.compare_iterations(ref(signal.node), ref(meant)))) continue;
      landed += signal.weight;
      if (landed >= gate_of_wait(wait).need) return signal.node;
    }
    return ir::kNone;
  }

  void tell_weak(Node meant, Node wait) {
    note(fmt::format("{} follows the {}, but {} can finish without it", whose(meant), noun(first_.node),
                     whose(wait)));
    if (use_at(meant) != nullptr && use_at(wait) != nullptr)
      propose_values(describer_, ref(meant), ref(wait), remedies_);
  }

  // Explains the race if the first wait of `hops` counts a signal that does follow the first access, but can
  // finish without that signal. Returns whether that is so.
  bool tell_if_wait_is_weak(std::vector<Hop> hops) {
    const Node wait = hops.front().wait;
    if (quorum_of_wait(wait) == nullptr || !quorum_of_wait(wait)->needs_counting()) return false;
    const Quorum& quorum = *quorum_of_wait(wait);
    const size_t arrived = gate_of_wait(wait).arrived;
    const size_t skipped = arrived - std::min(arrived, kHorizon);
    const auto nearby =
        quorum.signals.subspan(skipped, std::min(quorum.signals.size() - skipped, 2 * kHorizon));
    const auto follows = [&](Node node, const Quorum::Signal& signal) {
      return order_.has_short_path(node, signal.node);
    };
    // An agent that flushes for others needs only to hear that their transfers have been issued.
    const bool flushes =
        hops.size() > 1 && rank(wait) == rank(first_.node) && flushes_between(wait, hops[1].signal);
    const auto follows_first = [&](const Quorum::Signal& signal) {
      return follows(first_.node, signal) ||
             (flushes && in_first_thread(signal.node) && issued_after_first(signal.node));
    };
    const auto meant = std::find_if(nearby.begin(), nearby.end(), [&](const Quorum::Signal& signal) {
      return rank(signal.node) == rank(first_.node) && follows_first(signal);
    });
    if (meant == nearby.end() || in_later_iteration(meant->node) || follows(wait, *meant)) return false;

    const auto can_stand_in = [&](const Quorum::Signal& signal) {
      return !follows_first(signal) && !follows(wait, signal);
    };
    auto other = std::find_if(nearby.begin() + (arrived - skipped), nearby.end(), can_stand_in);
    if (other == nearby.end()) other = nearby.begin() + (arrived - skipped) - 1;
    if (!can_stand_in(*other)) return false;

    link(first_.node, meant->node, Diagram::Link::kOrder);
    link(meant->node, wait, Diagram::Link::kMissing);
    hops.front().signal = other->node;
    draw_chain(hops);
    tell_weak(meant->node, wait);
    note(fmt::format("`{}` can be released by {} instead", describer_.label(ref(wait)), whose(other->node)));
    return true;
  }

  bool flushes_between(Node wait, Node signal) const {
    for (EventRef at = ref(wait); at.event < ref(signal).event; ++at.event) {
      const trace::Event& event = graph_.event(at);
      const bool flushes =
          event.kind == trace::Event::Kind::kFence || event.kind == trace::Event::Kind::kQuiet;
      if (flushes && event.agent == graph_.event(signal).agent) return true;
    }
    return false;
  }

  // These two are for nodes on the rank of the first access.
  bool issued_after_first(Node node) const { return ref(node).event > ref(first_.node).event; }
  bool in_later_iteration(Node node) const {
    return std::is_gt(describer_.compare_iterations(ref(node), ref(first_.node)));
  }

  bool comes_after_second(Node node) const {
    return rank(node) == rank(second_.node) && order_.has_short_path(second_.node, node);
  }

  bool has_sync() const { return describer_.program().language.has_sync; }

  // Whether `a` comes before `b` in one agent, so that only the order among its threads can be lacking.
  bool lacks_thread_barrier(Node a, Node b) const {
    const auto is_of_some_threads = [&](Node node) {
      return describer_.threads_of(ref(node)) != ir::kEveryThread;
    };
    return describer_.in_one_thread(ref(a), ref(b)) && ref(a).event < ref(b).event &&
           !graph_.event(a).async && (is_of_some_threads(a) || is_of_some_threads(b)) &&
           !order_.has_short_path(a, b);
  }

  const trace::CounterUse* use_at(Node node) const {
    return graph_.traces()[rank(node)].counter_use(ref(node).event);
  }

  void propose_thread_barrier(Node a, Node b) {
    const bool signals = b != second_.node;
    const trace::CounterUse* use = use_at(signals ? b : a);
    const bool is_relaxed = use != nullptr && !first_.reads() && (signals || a != first_.node) &&
                            !(signals ? use->ordering.releases : use->ordering.acquires);
    note(fmt::format("different threads run {} and {}", the(a), the(b)));
    for (const Edit& barrier : {insert_before(Inserted::kThreadBarrier, statement(b)),
                                insert_after(Inserted::kThreadBarrier, statement(a))}) {
      if (!is_relaxed) {
        propose({barrier});
      } else {
        propose(
            {barrier, {signals ? Edit::Kind::kRelease : Edit::Kind::kAcquire, statement(signals ? b : a)}});
      }
    }
  }

  // Proposes ways to make `later`, on the rank of the first access, follow it.
  void propose_to_follow(Node later) {
    if (lacks_thread_barrier(first_.node, later)) return propose_thread_barrier(first_.node, later);
    const trace::Event& event = graph_.event(first_.node);
    const trace::Event& next = graph_.event(later);
    const std::string is_async = fmt::format("the {} is async", noun(first_.node));
    const Edit quiet = insert_before(Inserted::kQuiet, next.statement);
    if (!in_first_thread(later)) {
      const std::string reason =
          fmt::format("the {} and the {} are in different agents", noun(first_.node), noun(later));
      for (const Edit& sync :
           {insert_before(Inserted::kSync, next.statement), insert_after(Inserted::kSync, event.statement)})
        propose(event.async ? std::vector{sync, quiet} : std::vector{sync}, reason);
      return;
    }
    if (!is_sequential()) {
      propose({depend_on(next.statement, event.statement)});
      if (event.async) propose({insert_after(Inserted::kQuiet, event.statement)}, is_async);
      return;
    }
    const bool fence_serves = event.kind == trace::Event::Kind::kPut && next.peer == event.peer &&
                              next.kind != trace::Event::Kind::kGet && memory_.owner == event.peer;
    const Edit flush = fence_serves ? insert_before(Inserted::kFence, next.statement) : quiet;
    if (issued_after_first(later)) {
      if (!event.async) return;
      propose({flush}, fence_serves ? is_async : is_async + ", and a `fence` would not cover it");
      propose({quiet}, is_async);
      return;
    }
    // A signal that comes before a read, or in another iteration, was not meant to announce this access.
    if (noun(later) == "barrier" ||
        !std::is_eq(describer_.compare_iterations(ref(later), ref(first_.node))) || first_.reads())
      return;
    const Edit move = move_below(next.statement, event.statement);
    propose(event.async ? std::vector{move, flush} : std::vector{move});
  }

  const Quorum::Gate& gate_of_wait(Node wait) const { return *order_.gate_before(wait); }

  const Quorum* quorum_of_wait(Node node) const {
    const Quorum::Gate* gate = order_.gate_before(node);
    return gate == nullptr ? nullptr : &order_.quorums().all()[order_.quorums().quorum_of(gate->node)];
  }

  // Whether `read` is of a contended counter, and got what `change` left there.
  bool reads_from(Node change, Node read) const {
    const trace::CounterUse* written = use_at(change);
    const trace::CounterUse* got = use_at(read);
    return written != nullptr && got != nullptr && !graph_.is_gate(change) && !graph_.is_gate(read) &&
           got->reads() && written->counter() == got->counter() &&
           !describer_.in_one_thread(ref(change), ref(read));
  }

  // A series of signals and waits that leads from the agent of the first access to the second access. The one
  // with fewest hops is chosen, and then the latest. Failing that, it may start at another agent of that
  // rank.
  std::vector<Hop> chain_to_second() const {
    struct Trail {
      Node end = 0;
      std::vector<Hop> hops;
    };
    std::vector<Trail> trails{{second_.node, {}}};
    std::set<Node> seen;
    std::vector<Hop> from_other_agent;
    for (size_t i = 0; i < trails.size() && seen.size() < kHorizon; ++i) {
      std::set<Node> pending{trails[i].end};
      while (!pending.empty() && seen.size() < kHorizon) {
        const Node node = pending.extract(std::prev(pending.end())).value();
        if (!seen.insert(node).second) continue;
        for (const Node earlier : order_.predecessors(node)) {
          if (!graph_.is_gate(earlier) && rank(earlier) == rank(node)) pending.insert(earlier);
        }
        for (const Node signal : senders(node)) {
          Trail trail{signal, trails[i].hops};
          trail.hops.insert(trail.hops.begin(), {signal, node});
          if (in_first_thread(signal)) return trail.hops;
          if (from_other_agent.empty() && rank(signal) == rank(first_.node) &&
              rank(signal) != rank(second_.node))
            from_other_agent = trail.hops;
          if (trails.size() < kHorizon) trails.push_back(std::move(trail));
        }
      }
    }
    return from_other_agent;
  }

  // If `node` is a wait, one signal from each agent that can help to release it: the last that it counted in
  // the run, or else the first that it could have counted.
  std::vector<Node> senders(Node node) const {
    const Quorum* quorum = quorum_of_wait(node);
    std::vector<Node> signals;
    std::ranges::copy_if(order_.predecessors(node), std::back_inserter(signals),
                         [&](Node earlier) { return quorum == nullptr && reads_from(earlier, node); });
    if (quorum == nullptr) return signals;
    std::set<std::pair<int32_t, trace::AgentId>> agents;
    const auto offer = [&](const Quorum::Signal& signal) {
      if (agents.emplace(rank(signal.node), graph_.event(signal.node).agent).second)
        signals.push_back(signal.node);
    };
    const auto arrived = quorum->signals.first(gate_of_wait(node).arrived);
    std::for_each_n(arrived.rbegin(), std::min(arrived.size(), kHorizon), offer);
    if (quorum->needs_counting()) {
      const auto spare = quorum->signals.subspan(arrived.size());
      std::for_each_n(spare.begin(), std::min(spare.size(), kHorizon), offer);
    }
    return signals;
  }

  // If `node` is a signal, a wait that it helped to release on the rank of the second access. A wait in the
  // agent of that access is preferred, and is required if the signal comes from the same rank.
  Node wait_released_by(Node node) const {
    const Quorums& quorums = order_.quorums();
    if (quorums.quorum_of(node) == ir::kNone || graph_.is_gate(node) || !graph_.event(node).lands)
      return ir::kNone;
    const Quorum::Gate* gate = quorums.all()[quorums.quorum_of(node)].gate_for(quorums.signal(node));
    if (gate == nullptr) return ir::kNone;
    Node on_its_rank = ir::kNone;
    for (const Node wait : order_.successors(gate->node)) {
      if (describer_.in_one_thread(ref(wait), ref(second_.node))) return wait;
      if (on_its_rank == ir::kNone && rank(wait) == rank(second_.node)) on_its_rank = wait;
    }
    return rank(node) == rank(second_.node) ? ir::kNone : on_its_rank;
  }

  // Tests what follows the first access on its rank and in its iteration, nearest first, until one passes.
  template <class Test>
  bool any_after_first(const Test& test) const {
    const auto by_event = [&](Node a, Node b) { return ref(a).event < ref(b).event; };
    std::set<Node, decltype(by_event)> pending({first_.node}, by_event);
    for (size_t steps = 0; !pending.empty() && steps < kHorizon; ++steps) {
      const Node node = pending.extract(pending.begin()).value();
      if (in_later_iteration(node)) continue;
      if (test(node)) return true;
      for (const Node later : order_.successors(node)) {
        if (!graph_.is_gate(later) && rank(later) == rank(node)) pending.insert(later);
      }
    }
    return false;
  }

  // The nearest signal to the second rank that follows the first access, with the wait that it is for.
  std::optional<Hop> sent_signal() const {
    Hop hop;
    const bool is_found = any_after_first([&](Node node) {
      hop = {node, wait_released_by(node)};
      return hop.wait != ir::kNone;
    });
    return is_found ? std::optional(hop) : std::nullopt;
  }

  const Describer& describer_;
  Order& order_;
  const EventGraph& graph_;
  trace::Memory memory_;
  const Touch& first_;
  const Touch& second_;
  DiagramBuilder picture_;
  Finding finding_;
  std::vector<Remedy> remedies_;
};

}  // namespace

Explanation explain_race(const Describer& describer, Order& order, const Cluster& cluster,
                         const Touch& earlier, const Touch& later) {
  const bool as_run = meant_first(describer, order, cluster.touches, earlier, later);
  return RaceMessage(describer, order, cluster.memory, as_run ? earlier : later, as_run ? later : earlier)
      .tell();
}

}  // namespace flowverify::check
