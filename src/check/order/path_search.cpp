#include "check/order/path_search.h"

#include <algorithm>
#include <utility>

namespace flowverify::check {
namespace {

// Hand-overs (see shortcuts.h) are looked for only between this many of the longest chains that each front
// has reached. Long chains are usually those of agents.
constexpr size_t kEntriesKept = 3;
// Most searches end within this many steps. Hand-overs are tried only after that, since the first use of a
// chain's hand-overs has to list them.
constexpr int64_t kPlainSteps = 6;

}  // namespace

PathSearch::PathSearch(const EventGraph& graph, const Chains& chains, const Quorums& quorums,
                       const Adjacency& predecessors, const Adjacency& successors)
    : chains_(chains),
      predecessors_(predecessors),
      successors_(successors),
      shortcuts_(graph, chains, quorums, predecessors, successors) {
  for (Front* front : {&forward_, &backward_}) {
    front->seen.resize(graph.size(), -1);
    front->chains.resize(chains.count());
    front->skips.resize(graph.size());
  }
  find_skips();
}

void PathSearch::find_skips() {
  const auto size = static_cast<Node>(forward_.skips.size());
  for (Node node = size - 1; node >= 0; --node) {
    const Node next = chains_.next(node);
    forward_.skips[node] = next != ir::kNone && successors_[node].size() == 1 ? forward_.skips[next] : node;
  }
  for (Node node = 0; node < size; ++node) {
    const auto earlier = predecessors_[node];
    const bool plain = earlier.size() == 1 && chains_.next(earlier.front()) == node;
    backward_.skips[node] = plain ? backward_.skips[earlier.front()] : node;
  }
}

bool PathSearch::finds(Node a, Node b, int64_t& steps) {
  if (shortcuts_.barrier_between(a, b)) return true;
  ++search_;
  tries_hand_overs_ = false;
  for (Front* front : {&forward_, &backward_}) {
    front->turns.clear();
    front->entries.clear();
    front->next = 0;
  }
  if (reach_backward(b) || reach_forward(a)) return true;
  for (int64_t done = 0; steps > 0; --steps, ++done) {
    if (done == kPlainSteps && begin_hand_overs()) return true;
    if (forward_.next == forward_.turns.size() || backward_.next == backward_.turns.size()) return false;
    // Edges lead to higher nodes, so a path from `a` to `b` has no node outside them. Each list is sorted, so
    // once one edge leads outside, the rest of its list does too.
    if (const auto later = forward_.turns[forward_.next++]; later.front() <= b) {
      if (later.size() > 1) forward_.turns.push_back(later.subspan(1));
      if (reach_forward(later.front())) return true;
    }
    if (const auto earlier = backward_.turns[backward_.next++]; earlier.back() >= a) {
      if (earlier.size() > 1) backward_.turns.push_back(earlier.first(earlier.size() - 1));
      if (reach_backward(earlier.back())) return true;
    }
  }
  return false;
}

bool PathSearch::begin_hand_overs() {
  tries_hand_overs_ = true;
  for (const Node from : forward_.entries) {
    for (const Node to : backward_.entries) {
      if (shortcuts_.hand_over(from, to)) return true;
    }
  }
  return false;
}

bool PathSearch::reach_forward(Node node) {
  const ChainId chain = chains_.chain_of(node);
  const Front::Reached& other = backward_.chains[chain];
  if (other.search == search_ && node <= other.node) return true;
  queue(forward_, successors_, forward_.skips[node]);
  Front::Reached& own = forward_.chains[chain];
  if (own.search == search_) {
    own.node = std::min(own.node, node);
    return false;
  }
  own = {search_, node};
  // An agent's chain ends at a sync or at the end of its Parallel, where many paths meet. So the search also
  // jumps straight there, however many nodes lie between.
  queue(forward_, successors_, chains_.last(chain));
  return keep_entry(forward_, node) && tries_hand_overs_ &&
         std::ranges::any_of(backward_.entries,
                             [&](Node entry) { return shortcuts_.hand_over(node, entry); });
}

bool PathSearch::reach_backward(Node node) {
  const ChainId chain = chains_.chain_of(node);
  const Front::Reached& other = forward_.chains[chain];
  if (other.search == search_ && other.node <= node) return true;
  queue(backward_, predecessors_, backward_.skips[node]);
  Front::Reached& own = backward_.chains[chain];
  if (own.search == search_) {
    own.node = std::max(own.node, node);
    return false;
  }
  own = {search_, node};
  queue(backward_, predecessors_, chains_.first(chain));
  return keep_entry(backward_, node) && tries_hand_overs_ &&
         std::ranges::any_of(forward_.entries, [&](Node entry) { return shortcuts_.hand_over(entry, node); });
}

bool PathSearch::keep_entry(Front& front, Node node) const {
  if (front.entries.size() < kEntriesKept) {
    front.entries.push_back(node);
    return true;
  }
  const auto length = [&](Node entry) { return chains_.length(chains_.chain_of(entry)); };
  Node& shortest = *std::ranges::min_element(front.entries, {}, length);
  if (length(node) <= length(shortest)) return false;
  shortest = node;
  return true;
}

void PathSearch::queue(Front& front, const Adjacency& edges, Node node) {
  if (std::exchange(front.seen[node], search_) != search_ && !edges[node].empty())
    front.turns.push_back(edges[node]);
}

}  // namespace flowverify::check
