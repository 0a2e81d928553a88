#include "check/order/orders.h"

#include <algorithm>

#include "check/order/releases.h"

namespace flowverify::check {
namespace {

bool is_relaxed(const Use& use) {
  // An add that ignores what it reads is a signal, and is not meant to acquire.
  if (use.kind == Use::Kind::kLoad && use.source->changed() && use.source->adds() && use.conditions.empty() &&
      use.source->ordering.releases)
    return false;
  return !(use.changes() ? use.source->ordering.releases : use.source->ordering.acquires);
}

std::vector<Edge> with_edges_of(const Sightings& sightings, std::vector<Edge> edges) {
  const std::vector<Edge> seen = sightings.edges();
  edges.insert(edges.end(), seen.begin(), seen.end());
  return edges;
}

}  // namespace

bool has_relaxed_use(const Counters& counters) {
  return std::ranges::any_of(
      counters, [](const Counter& counter) { return std::ranges::any_of(counter.uses, is_relaxed); });
}

Orders::Orders(const ir::Program& program, const EventGraph& graph, const Treatments& treatments,
               Beyond beyond)
    : program_(program),
      graph_(graph),
      counters_(graph, treatments),
      sightings_(graph),
      weak_(program, graph, &counters_, with_edges_of(sightings_, std::move(beyond.edges))) {
  if (!beyond.has_two_orders && !graph.has(trace::Event::Kind::kPoll) && !has_relaxed_use(counters_) &&
      std::ranges::none_of(counters_, &Counter::is_contended))
    return;
  fences_.emplace(graph);
  strong_.emplace(program, graph, nullptr, release_edges(weak_, counters_, sightings_, *fences_, false));
}

// The strong order lets a change of a counter stand for those that overtook it. That is right for all that
// comes before the change, but for the change itself the weak order must agree.
bool Orders::may_be_overtaken(Node write) const {
  const trace::Event::Kind kind = graph_.event(write).kind;
  return kind == trace::Event::Kind::kSignal || kind == trace::Event::Kind::kAtomic;
}

bool Orders::is_visible(Node write, Node later) {
  if (!strong_) return weak_.happens_before(write, later);
  if (strong_->happens_before(write, later))
    return !may_be_overtaken(write) || weak_.happens_before(write, later);
  if (!weak_.happens_before(write, later)) return false;
  if (!strong_as_run_)
    strong_as_run_.emplace(program_, graph_, nullptr,
                           release_edges(weak_, counters_, sightings_, *fences_, true));
  const bool was_visible = strong_as_run_->happens_before(write, later);
  is_in_doubt_ |= was_visible;
  return was_visible;
}

bool Orders::is_visible_at_start(Node write, Node later) {
  return is_surely_visible_at_start(write, later) ||
         std::ranges::any_of(weak_.starts_after(later),
                             [&](Node before) { return is_visible(write, before); });
}

bool Orders::is_surely_visible_at_start(Node write, Node later) {
  return strong().is_before_start(write, later) &&
         (!strong_ || !may_be_overtaken(write) || weak_.is_before_start(write, later));
}

bool Orders::is_weakly_before_start(Node earlier, Node later) {
  return weak_.is_before_start(earlier, later);
}

}  // namespace flowverify::check
