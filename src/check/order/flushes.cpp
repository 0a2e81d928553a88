#include "check/order/flushes.h"

#include <algorithm>
#include <map>
#include <set>

namespace flowverify::check {
namespace {

using EventKind = trace::Event::Kind;

constexpr Node kNoFlush = INT32_MAX;
constexpr int kNodesAfterFence = 256;
constexpr int kEdgesForTransfer = 4;

bool is_send(const trace::Event& event) {
  return event.kind == EventKind::kPut || event.kind == EventKind::kSignal;
}

}  // namespace

Flushes::Flushes(const EventGraph& graph) : graph_(graph) {
  for (const trace::Trace& trace : graph.traces()) {
    has_flushes_.push_back(std::ranges::any_of(trace.events, [](const trace::Event& event) {
      return event.kind == EventKind::kFence || event.kind == EventKind::kQuiet;
    }));
  }
}

bool Flushes::may_cover(Node node) const {
  if (!has_flushes_[graph_.rank(node)]) return false;
  return graph_.event(node).async && graph_.event(node).kind != EventKind::kJoin;
}

// The events of one statement stand together in their trace, with the issue last.
Node Flushes::issue_of(Node node) const {
  EventRef ref = graph_.ref(node);
  while (graph_.event(ref).kind != EventKind::kIssue) ++ref.event;
  return graph_.node(ref);
}

// For each node, the first one of this kind that edges within its rank lead to.
Bulk<Node> Flushes::first_following(EventKind kind, const Adjacency& successors) const {
  Bulk<Node> first(graph_.size(), kNoFlush);
  for (Node node = graph_.size() - 1; node >= 0; --node) {
    if (graph_.event(node).kind == kind) first[node] = node;
    for (const Node later : successors[node]) {
      if (graph_.rank(later) == graph_.rank(node)) first[node] = std::min(first[node], first[later]);
    }
  }
  return first;
}

std::vector<Node> Flushes::sends_after(Node fence, const Adjacency& successors) const {
  std::vector<Node> sends;
  std::set<Node> pending{fence};
  for (int visited = 0; visited < kNodesAfterFence && !pending.empty(); ++visited) {
    const Node node = pending.extract(pending.begin()).value();
    if (is_send(graph_.event(node))) sends.push_back(node);
    const auto later = successors[node];
    for (const Node next : later.first(std::min<size_t>(later.size(), kNodesAfterFence))) {
      if (graph_.rank(next) == graph_.rank(fence)) pending.insert(next);
    }
  }
  return sends;
}

std::vector<Edge> Flushes::nearby_edges(const Quorums& quorums, const Adjacency& successors) const {
  std::vector<Edge> edges;
  if (std::ranges::find(has_flushes_, true) == has_flushes_.end()) return edges;
  const Bulk<Node> quiets = first_following(EventKind::kQuiet, successors);
  const Bulk<Node> fences = first_following(EventKind::kFence, successors);
  std::map<Node, std::vector<Node>> sends;  // by fence

  for (Node node = 0; node < graph_.size(); ++node) {
    const trace::Event& event = graph_.event(node);
    // A signal has no elements to race on, so it is seldom asked about.
    if ((event.kind != EventKind::kPut && event.kind != EventKind::kGet) || !may_cover(node)) continue;
    const auto is_elsewhere = [&](Node other) {
      return other > node && graph_.event(other).agent != event.agent;
    };
    const Node issue = issue_of(node);
    if (quiets[issue] != kNoFlush && is_elsewhere(quiets[issue])) edges.push_back({node, quiets[issue]});
    if (fences[issue] == kNoFlush || event.kind == EventKind::kGet) continue;

    const auto [known, fresh] = sends.try_emplace(fences[issue]);
    if (fresh) known->second = sends_after(fences[issue], successors);
    int added = 0;
    for (const Node send : known->second) {
      if (graph_.event(send).peer != event.peer || !is_elsewhere(send)) continue;
      if (graph_.event(send).kind == EventKind::kPut && ++added > kEdgesForTransfer) continue;
      edges.push_back({node, send});
      // If each signal of the quorum is issued after the one before, then all the later ones are fenced too.
      if (quorums.quorum_of(send) == ir::kNone) continue;
      const Quorum& quorum = quorums.all()[quorums.quorum_of(send)];
      const Quorum::Gate* gate = quorum.gate_for(quorums.signal(send));
      if (quorum.form == Quorum::Form::kIssuedInTurn && !quorum.supposed && gate != nullptr)
        edges.push_back({node, gate->node});
    }
  }
  return edges;
}

// The schedule that leaves most uncovered issues the held nodes as late as it can, and then passes each fence
// that is left as late as it can. Two simulations find what that schedule still covers.
std::vector<Node> Flushes::held_with(std::span<const Node> held, Node end, Simulation& simulation) const {
  std::map<int32_t, std::set<Node>> unissued;  // by rank
  int32_t peer = ir::kNone;
  for (const Node node : held) {
    if (!may_cover(node)) continue;
    unissued[graph_.rank(node)].insert({node, issue_of(node)});
    if (graph_.event(node).kind != EventKind::kGet) peer = graph_.event(node).peer;  // a fence orders no get
  }

  std::set<Node> all(held.begin(), held.end());
  for (const auto& [rank, own] : unissued) {
    std::set<Node> fences;
    for (const Node node : simulation.unfinished(std::vector(own.begin(), own.end()), end)) {
      if (graph_.rank(node) != rank) continue;
      if (graph_.event(node).kind == EventKind::kQuiet) all.insert(node);
      if (graph_.event(node).kind == EventKind::kFence) fences.insert(node);
    }
    if (fences.empty() || peer == ir::kNone) continue;
    fences.insert(all.begin(), all.end());
    for (const Node node : simulation.unfinished(std::vector(fences.begin(), fences.end()), end)) {
      const trace::Event& event = graph_.event(node);
      if (graph_.rank(node) == rank && is_send(event) && event.peer == peer) all.insert(node);
    }
  }
  return {all.begin(), all.end()};
}

}  // namespace flowverify::check
