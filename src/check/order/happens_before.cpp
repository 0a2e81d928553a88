#include "check/order/happens_before.h"

#include <algorithm>
#include <array>

#include "check/order/quorum_forms.h"

namespace flowverify::check {
namespace {

constexpr int64_t kShortPathSteps = 2048;
constexpr int64_t kTableBytes = int64_t{32} << 20;  // of all the tables together
constexpr int64_t kFewestTables = 4;

}  // namespace

Order::Order(const ir::Program& program, const EventGraph& graph, const Counters* counters,
             std::vector<Edge> given)
    : graph_(graph),
      chains_(program, graph),
      quorums_(graph, counters, chains_),
      flushes_(graph),
      given_(std::move(given)) {
  link({});
  prove_forms();
  flushes_.find_nearest(predecessors_, successors_);
  if (const std::vector<Edge> edges = flushes_.nearby_edges(quorums_, successors_); !edges.empty())
    link(edges);
}

void Order::link(std::span<const Edge> more) {
  Bulk<Edge> edges = quorums_.edges();
  edges.insert(edges.end(), given_.begin(), given_.end());
  edges.insert(edges.end(), more.begin(), more.end());
  predecessors_ = Adjacency::predecessors(graph_.size(), graph_.local_edges(), edges);
  successors_ = predecessors_.reversed();
  counted_gates_.clear();
  for (const Quorum& quorum : quorums_.all()) {
    if (quorum.form != Quorum::Form::kCounted) continue;
    for (const Quorum::Gate& gate : quorum.gates) counted_gates_.push_back(gate.node);
  }
  std::ranges::sort(counted_gates_);
  search_.emplace(graph_, chains_, quorums_, predecessors_, successors_);
  rentals_.assign(chains_.count(), {});
  tables_.clear();
}

// Proves the forms that were guessed for quorums. The edges of all the guesses are in the graph meanwhile,
// since the proof of one may need those of another.
//
// That is not circular. Take the first gate that opens against its form on some schedule. Until then all the
// edges have been obeyed. The gate must have counted a signal of a later batch, but the proof shows that such
// a signal comes only after the gate could have opened as its form says.
//
// A guess that fails is weakened. That removes edges, so all the others are proved again.
void Order::prove_forms() {
  constexpr int kAttempts = 5;
  for (int attempt = 1;; ++attempt) {
    std::vector<Quorum*> unproved;
    for (Quorum& quorum : quorums_.all()) {
      if (!quorum.supposed || quorum.form == Quorum::Form::kCounted) continue;
      if (attempt == kAttempts || !has_its_form(quorum, chains_, *this)) unproved.push_back(&quorum);
    }
    if (unproved.empty()) return;
    for (Quorum* quorum : unproved) {
      const bool try_issues =
          attempt < kAttempts && quorum->form == Quorum::Form::kInTurn && !quorum->has_reset;
      quorum->form = try_issues ? Quorum::Form::kIssuedInTurn : Quorum::Form::kCounted;
    }
    link({});
  }
}

bool Order::happens_before(Node a, Node b) {
  if (is_quick_to_prove(a, b, INT64_MAX)) return true;
  if (a > b || !edges_may_miss(a, b)) return false;
  const bool before = !finishes_without(b, {&a, 1});
  charge(chains_.chain_of(a), (before ? graph_.size() : b) - a);
  return before;
}

bool Order::one_happens_before(std::span<const Node> held, Node b) {
  if (held.size() <= 1) return !held.empty() && happens_before(held.front(), b);
  if (std::ranges::any_of(held, [&](Node a) { return has_short_path(a, b); })) return true;
  return !finishes_without(b, held);
}

bool Order::is_before_start(Node a, Node b) {
  if (a >= b) return false;
  if (std::ranges::any_of(starts_after(b), [&](Node before) { return happens_before(a, before); }))
    return true;
  return flushes_.may_cover(a) && graph_.event(b).lands && graph_.rank(a) == graph_.rank(b) &&
         std::ranges::binary_search(flushes_.held_with({&a, 1}, b + 1, simulation()), b);
}

Order::Holdup Order::hold_back(Node node) {
  std::vector<Node> held = flushes_.held_with({&node, 1}, graph_.size(), simulation());
  std::vector<Node> unfinished = simulation().unfinished(held, graph_.size());
  return {std::move(held), std::move(unfinished)};
}

const Quorum::Gate* Order::gate_before(Node wait) const {
  for (const Node earlier : predecessors_[wait]) {
    if (quorums_.is_gate(earlier)) return &quorums_.gate(earlier);
  }
  return nullptr;
}

bool Order::is_quick_to_prove(Node a, Node b, int64_t steps) {
  if (a >= b) return a == b;
  const ChainId chain = chains_.chain_of(a);
  if (chain == chains_.chain_of(b)) return true;
  // One statement can make many events side by side, which all lead only to its end. They share that one's
  // table.
  const bool is_alone = chains_.length(chain) == 1 && successors_[a].size() == 1 && !graph_.event(a).async;
  if (is_alone && graph_.event(successors_[a].front()).kind == trace::Event::Kind::kJoin)
    return is_quick_to_prove(successors_[a].front(), b, steps);
  const Rental& rental = rentals_[chain];
  if (rental.table == nullptr) {
    int64_t left = steps;
    const bool found = search_->finds(a, b, left);
    charge(chain, steps - left);
    if (found) return true;
  }
  if (rental.table != nullptr && (*rental.table)[b] >= a) return true;
  return flushes_.may_cover(a) &&
         flushes_.covers_before(a, b, steps, quorums_, predecessors_, [&](Node from, Node to) {
           return is_quick_to_prove(from, to, kShortPathSteps);
         });
}

bool Order::has_short_path(Node a, Node b) {
  int64_t steps = kShortPathSteps;
  return a == b || (a < b && search_->finds(a, b, steps));
}

// Whether `a` might happen before `b` although there is no path, so that a simulation must decide.
bool Order::edges_may_miss(Node a, Node b) const {
  if (flushes_.may_cover(a)) return true;
  if (rentals_[chains_.chain_of(a)].table != nullptr) return false;
  const int32_t quorum = quorums_.quorum_of(a);
  if (quorum != ir::kNone && quorums_.all()[quorum].needs_counting()) return true;
  const auto gate = std::ranges::upper_bound(counted_gates_, a);
  return gate != counted_gates_.end() && *gate <= b;
}

// If the target can finish at all, it seldom needs a node that came after it in the run. So a short
// simulation that ends at the target is tried before one of the whole graph.
bool Order::finishes_without(Node target, std::span<const Node> held) {
  return std::ranges::any_of(std::array{target + 1, graph_.size()}, [&](Node end) {
    return simulation().finishes(target, flushes_.held_with(held, end, simulation()), end);
  });
}

// Adds to what a chain's queries have cost, and builds its table once that is more than the table costs.
void Order::charge(ChainId chain, int64_t steps) {
  Rental& rental = rentals_[chain];
  rental.spent += steps;
  if (rental.spent <= graph_.size() || rental.table != nullptr) return;
  const int64_t most = std::max(kFewestTables, kTableBytes / (graph_.size() * int64_t{sizeof(Node)}));
  if (std::ssize(tables_) >= most) {
    rentals_[tables_.front().first] = {};
    tables_.pop_front();
  }
  rental.table = &tables_.emplace_back(chain, table_for(chain)).second;
}

Bulk<Node> Order::table_for(ChainId chain) {
  std::vector<Node> nodes;
  for (Node node = chains_.first(chain); node != ir::kNone; node = chains_.next(node)) nodes.push_back(node);
  return simulation().last_needed(nodes);
}

Simulation& Order::simulation() {
  return simulation_ ? *simulation_
                     : simulation_.emplace(graph_.size(), predecessors_, successors_, quorums_);
}

}  // namespace flowverify::check
