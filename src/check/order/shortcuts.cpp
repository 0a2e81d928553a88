#include "check/order/shortcuts.h"

#include <algorithm>
#include <tuple>

namespace flowverify::check {
namespace {

constexpr Node kNoLaterBarrier = INT32_MAX;

// A hand-over spans at most this many edges, which is enough to go from a wait back through its gate and a
// signal to the event that the signal follows.
constexpr int kHandOverDepth = 4;
constexpr size_t kFewEdges = 4;

}  // namespace

Shortcuts::Shortcuts(const EventGraph& graph, const Chains& chains, const Quorums& quorums,
                     const Adjacency& predecessors, const Adjacency& successors)
    : graph_(graph),
      chains_(chains),
      predecessors_(predecessors),
      successors_(successors),
      ranges_(chains.count()) {
  if (std::ranges::any_of(quorums.all(), &Quorum::is_barrier)) find_barriers(quorums);
}

void Shortcuts::find_barriers(const Quorums& quorums) {
  next_barrier_.assign(graph_.size(), kNoLaterBarrier);
  last_barrier_.assign(graph_.size(), ir::kNone);
  for (const Quorum& quorum : quorums.all()) {
    const Node gate = quorum.gates.front().node;
    if (quorum.is_barrier) next_barrier_[gate] = last_barrier_[gate] = gate;
  }
  for (Node node = 0; node < graph_.size(); ++node) {
    for (const Node earlier : predecessors_[node])
      last_barrier_[node] = std::max(last_barrier_[node], last_barrier_[earlier]);
  }
  for (Node node = graph_.size() - 1; node >= 0; --node) {
    for (const Node later : successors_[node])
      next_barrier_[node] = std::min(next_barrier_[node], next_barrier_[later]);
  }
}

trace::Memory Shortcuts::barrier_of(Node gate) const {
  const EventRef wait = graph_.ref(gate);
  return graph_.traces()[wait.rank].counter_use(wait.event)->memory;
}

bool Shortcuts::barrier_between(Node a, Node b) const {
  if (next_barrier_.empty()) return false;
  const Node first = next_barrier_[a];
  const Node last = last_barrier_[b];
  return first == last || (first < last && barrier_of(first) == barrier_of(last));
}

bool Shortcuts::hand_over(Node a, Node b) {
  if (ranges_[chains_.chain_of(b)].begin < 0) list_hand_overs(chains_.chain_of(b));
  const auto [begin, end] = ranges_[chains_.chain_of(b)];
  const auto known = std::span(hand_overs_).subspan(begin, end - begin);
  const ChainId chain = chains_.chain_of(a);
  const auto found = std::ranges::partition_point(
      known, [&](const HandOver& one) { return std::tie(one.from_chain, one.from) < std::tie(chain, a); });
  return found != known.end() && found->from_chain == chain && found->to <= b;
}

void Shortcuts::list_hand_overs(ChainId chain) {
  const int64_t begin = std::ssize(hand_overs_);
  for (Node node = chains_.first(chain); node != ir::kNone; node = chains_.next(node)) {
    for (const Node earlier : predecessors_[node]) add_hand_overs(earlier, node, kHandOverDepth, 1);
  }
  const auto added = std::span(hand_overs_).subspan(begin);
  std::ranges::sort(added, {}, [](const HandOver& one) { return std::pair(one.from_chain, one.from); });
  for (size_t i = added.size(); i-- > 1;) {
    if (added[i - 1].from_chain == added[i].from_chain)
      added[i - 1].to = std::min(added[i - 1].to, added[i].to);
  }
  ranges_[chain] = {begin, std::ssize(hand_overs_)};
}

// Lists the hand-overs that reach `to` through `from`. `sharers` estimates how many other nodes will come
// back to `from` in the same way. If they are many and `from` has many predecessors, the walk stops, since it
// would otherwise make an entry for each pair of those.
void Shortcuts::add_hand_overs(Node from, Node to, int depth, size_t sharers) {
  const ChainId chain = chains_.chain_of(from);
  if (chain == chains_.chain_of(to)) return;
  const bool alone = chains_.length(chain) == 1;
  if (!alone) hand_overs_.push_back({chain, from, to});
  if (depth == 1 || !(alone || graph_.event(from).kind == trace::Event::Kind::kSignal)) return;
  sharers = std::min(sharers * successors_[from].size(), kFewEdges + 1);
  if (sharers > kFewEdges && predecessors_[from].size() > kFewEdges) return;
  for (const Node earlier : predecessors_[from]) add_hand_overs(earlier, to, depth - 1, sharers);
}

}  // namespace flowverify::check
