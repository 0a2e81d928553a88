#include "check/order/flushes.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <queue>
#include <set>

namespace flowverify::check {
namespace {

using EventKind = trace::Event::Kind;

constexpr Node kNoneFollows = INT32_MAX;
constexpr int kNodesSearched = 1024;
constexpr int kEdgesForPut = 8;

Node next_after(const Bulk<Node>& table, Node node) { return node == kNoneFollows ? node : table[node]; }

bool is_flush(const trace::Event& event) {
  return event.kind == EventKind::kFence || event.kind == EventKind::kQuiet;
}

bool share_a_queue(const trace::Event& a, const trace::Event& b) {
  return a.queue != ir::kNone && a.queue == b.queue && a.peer == b.peer;
}

// If `node` is a gate whose signals are each issued after the one before, the last that it needs, or else
// kNone. A fence before that signal is before all that could stand in for it.
Node signal_needed_by(Node node, const Quorums& quorums) {
  if (!quorums.is_gate(node)) return ir::kNone;
  const Quorum& quorum = quorums.all()[quorums.quorum_of(node)];
  if (!quorum.is_issued_one_by_one()) return ir::kNone;
  return quorum.signals[quorums.gate(node).arrived - 1].node;
}

}  // namespace

Flushes::Flushes(const EventGraph& graph) : graph_(graph) {
  for (const trace::Trace& trace : graph.traces()) {
    has_flushes_.push_back(std::ranges::any_of(trace.events, [&](const trace::Event& event) {
      return is_flush(event) || (event.queue != ir::kNone && graph.has(EventKind::kIssue));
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

// The edges into an atomic that reads do not all lead to its start, so they cannot show that it is behind a
// flush.
bool Flushes::lands_without_reading(Node node) const {
  const EventRef ref = graph_.ref(node);
  const trace::Event& event = graph_.event(ref);
  return event.lands && !graph_.is_gate(node) &&
         (event.kind != EventKind::kAtomic || !graph_.traces()[ref.rank].counter_use(ref.event)->reads());
}

// Whether the node lands, and cannot even start while `unfinished` are.
bool Flushes::is_sent_after(Node node, std::span<const Node> unfinished) const {
  const EventRef ref = graph_.ref(node);
  return graph_.event(ref).lands && !graph_.is_gate(node) &&
         std::ranges::any_of(graph_.traces()[ref.rank].after(ref.event), [&](trace::EventId earlier) {
           return std::ranges::binary_search(unfinished, graph_.node({ref.rank, earlier}));
         });
}

// For each node, the lowest node that passes `test` and that it reaches by edges within its rank. That may be
// the node itself. It is kNoneFollows if there is none.
template <class Test>
Bulk<Node> Flushes::first_following(const Adjacency& successors, const Test& test) const {
  Bulk<Node> first(graph_.size(), kNoneFollows);
  for (Node node = graph_.size() - 1; node >= 0; --node) {
    if (test(node)) first[node] = node;
    for (const Node later : successors[node]) {
      if (graph_.rank(later) == graph_.rank(node)) first[node] = std::min(first[node], first[later]);
    }
  }
  return first;
}

void Flushes::find_nearest(const Adjacency& predecessors, const Adjacency& successors) {
  if (std::ranges::find(has_flushes_, true) == has_flushes_.end()) return;
  const auto is_fence = [&](Node node) { return graph_.event(node).kind == EventKind::kFence; };
  next_gate_ = first_following(successors, [&](Node node) { return graph_.is_gate(node); });
  next_quiet_ =
      first_following(successors, [&](Node node) { return graph_.event(node).kind == EventKind::kQuiet; });
  next_fence_ = first_following(successors, is_fence);
  last_fence_.assign(graph_.size(), ir::kNone);
  for (Node node = 0; node < graph_.size(); ++node) {
    if (is_fence(node)) last_fence_[node] = node;
    for (const Node earlier : predecessors[node]) {
      if (graph_.rank(earlier) == graph_.rank(node))
        last_fence_[node] = std::max(last_fence_[node], last_fence_[earlier]);
    }
  }
}

bool Flushes::covers_before(Node node, Node later, int64_t steps, const Quorums& quorums,
                            const Adjacency& predecessors,
                            const std::function<bool(Node, Node)>& follows) const {
  if (next_gate_.empty() || !may_cover(node)) return false;
  const Node issue = issue_of(node);
  if (next_gate_[issue] > later) return false;
  const trace::Event& transfer = graph_.event(node);
  const auto covers = [&](Node other) {
    if (other < issue || graph_.rank(other) != graph_.rank(node)) return false;
    const trace::Event& event = graph_.event(other);
    if (event.kind == EventKind::kQuiet) return follows(issue, other);
    if (!lands_without_reading(other)) return false;
    if (share_a_queue(transfer, event) && follows(issue, other)) return true;
    if (transfer.kind == EventKind::kGet || event.peer != transfer.peer || last_fence_[other] < issue)
      return false;
    return follows(issue, last_fence_[other]) ||
           (next_fence_[issue] < other && follows(next_fence_[issue], other));
  };

  std::deque<std::span<const Node>> turns{{&later, 1}};
  for (steps = std::min<int64_t>(steps, kNodesSearched); steps > 0 && !turns.empty();
       --steps, turns.pop_front()) {
    const std::span<const Node> nodes = turns.front();
    if (nodes.empty() || nodes.back() < issue) continue;
    const Node other = nodes.back();
    if (covers(other) || covers(signal_needed_by(other, quorums))) return true;
    if (nodes.size() > 1) turns.push_back(nodes.first(nodes.size() - 1));
    turns.push_back(predecessors[other]);
  }
  return false;
}

// The puts and signals that follow `start` in its rank, up to the next flush or gate.
std::vector<Node> Flushes::sends_after(Node start, const Adjacency& successors) const {
  std::vector<Node> sends;
  std::priority_queue<Node, std::vector<Node>, std::greater<>> pending;
  pending.push(start);
  for (int visited = 0; visited < kNodesSearched && !pending.empty(); ++visited) {
    const Node node = pending.top();
    while (!pending.empty() && pending.top() == node) pending.pop();
    const trace::Event& event = graph_.event(node);
    if (lands_without_reading(node)) sends.push_back(node);
    if (node != start && (is_flush(event) || graph_.is_gate(node))) continue;
    for (const Node next : successors[node]) {
      if (graph_.rank(next) == graph_.rank(start)) pending.push(next);
    }
  }
  return sends;
}

void Flushes::add_fence_edges(Node put, std::span<const Node> sends, const Quorums& quorums,
                              std::vector<Edge>& edges) const {
  int added = 0;
  for (const Node send : sends) {
    if (send < put || graph_.event(send).peer != graph_.event(put).peer) continue;
    if (++added > kEdgesForPut) return;
    edges.push_back({put, send});
    // If each signal of a quorum is issued after the one before, then all the later ones are fenced too.
    if (quorums.quorum_of(send) == ir::kNone) continue;
    const Quorum& quorum = quorums.all()[quorums.quorum_of(send)];
    const Quorum::Gate* gate = quorum.gate_for(quorums.signal(send));
    if (quorum.is_issued_one_by_one() && gate != nullptr) edges.push_back({put, gate->node});
  }
}

// Signals get no edges, since they have no elements to race on and so are seldom asked about.
std::vector<Edge> Flushes::nearby_edges(const Quorums& quorums, const Adjacency& successors) const {
  std::vector<Edge> edges;
  if (next_gate_.empty()) return edges;
  std::map<Node, std::vector<Node>> sends;  // by the node that they follow

  for (Node node = 0; node < graph_.size(); ++node) {
    const EventKind kind = graph_.event(node).kind;
    if ((kind != EventKind::kPut && kind != EventKind::kGet) || !may_cover(node)) continue;
    const Node issue = issue_of(node);
    if (const Node quiet = next_after(next_quiet_, next_gate_[issue]); quiet != kNoneFollows)
      edges.push_back({node, quiet});
    if (kind == EventKind::kGet) continue;
    // The counter may come before the fence, or between the fence and the later put or signal.
    for (const Node start :
         {next_after(next_fence_, next_gate_[issue]), next_after(next_gate_, next_fence_[issue])}) {
      if (start == kNoneFollows) continue;
      const auto [known, fresh] = sends.try_emplace(start);
      if (fresh) known->second = sends_after(start, successors);
      add_fence_edges(node, known->second, quorums, edges);
    }
  }
  return edges;
}

// A flush covers a held node on every schedule only if it does so on the schedule that avoids it best. That
// schedule issues the held nodes as late as it can, and then passes each remaining fence as late as it can.
//
// The first simulation holds back the issues, and finds the flushes that must come after them. The quiets
// among those are held too, and so is what comes later on the same queue. The second holds back the fences
// among them, and finds the puts and signals to the same peer that must come after a fence.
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
    const std::vector<Node> after_issue = simulation.unfinished(std::vector(own.begin(), own.end()), end);
    for (const Node node : after_issue) {
      if (graph_.rank(node) != rank) continue;
      const trace::Event& event = graph_.event(node);
      const auto is_ahead = [&](Node other) { return share_a_queue(graph_.event(other), event); };
      if (event.kind == EventKind::kQuiet ||
          (std::ranges::any_of(own, is_ahead) && is_sent_after(node, after_issue)))
        all.insert(node);
      if (event.kind == EventKind::kFence) fences.insert(node);
    }
    if (fences.empty() || peer == ir::kNone) continue;
    fences.insert(all.begin(), all.end());
    const std::vector<Node> after_fence =
        simulation.unfinished(std::vector(fences.begin(), fences.end()), end);
    for (const Node node : after_fence) {
      if (graph_.rank(node) == rank && graph_.event(node).peer == peer && is_sent_after(node, after_fence))
        all.insert(node);
    }
  }
  return {all.begin(), all.end()};
}

}  // namespace flowverify::check
