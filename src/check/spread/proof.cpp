#include "check/spread/proof.h"

#include "base/sorted.h"
#include "check/order/orders.h"

namespace flowverify::check {

Linked find_links(const ir::Program& program, const SlicedRun& run, Shares shares, int32_t share) {
  const EventGraph graph(run.traces());
  const Counters counters(graph);
  const Order order(program, graph, &counters, run.edges(graph));
  Linked linked{.is_relaxed = has_relaxed_use(counters)};
  const auto in_whole = [&](Node node) { return run.in_whole(graph.ref(node)); };
  std::vector<int32_t> senders;
  for (const Quorum& quorum : order.quorums().all()) {
    if (quorum.is_barrier) continue;
    linked.may_gain |= quorum.supposed && quorum.form != Quorum::Form::kInTurn;
    quorum.for_each_gate([&](const Quorum::Gate& gate, std::span<const Quorum::Signal> signals, bool landed) {
      const EventRef first_wait = in_whole(gate.node);
      senders.clear();
      for (const Quorum::Signal& signal : signals) {
        const int32_t sender = shares.of(graph.rank(signal.node));
        if (sender == share) continue;
        senders.push_back(sender);
        linked.links.push_back(
            {in_whole(signal.node), first_wait, sender, landed ? Link::Kind::kLanded : Link::Kind::kIssued});
      }
      sort_without_repeats(senders);
      for (const Node wait : order.successors(gate.node)) {
        if (gate_of(wait) == gate.node) continue;
        for (const int32_t sender : senders)
          linked.links.push_back({first_wait, in_whole(wait), sender, Link::Kind::kSameGate});
      }
    });
  }
  return linked;
}

bool is_proved(const ir::Program& program, const SlicedRun& run, Share share, bool has_two_orders) {
  const EventGraph graph(run.traces());
  Orders orders(program, graph, {}, {run.edges(graph), has_two_orders});
  return finds_nothing(program, orders, share);
}

}  // namespace flowverify::check
