#include <algorithm>

#include "base/sorted.h"
#include "check/analysis.h"

namespace flowverify::check {
namespace {

using trace::EventId;
using trace::Trace;

std::vector<bool> events_with_effects(const Trace& trace) {
  std::vector<bool> marked(trace.events.size());
  for (const trace::Access& access : trace.accesses) marked[access.event] = true;
  for (const trace::CounterUse& use : trace.counter_uses) {
    marked[use.event] = true;
    if (use.fence != ir::kNone) marked[use.fence] = true;
  }
  for (size_t event = 0; event < marked.size(); ++event) {
    using enum trace::Event::Kind;
    const trace::Event::Kind kind = trace.events[event].kind;
    if (kind == kIssue || kind == kFence || kind == kQuiet || kind == kSystemFence || kind == kDeviceFence)
      marked[event] = true;
  }
  return marked;
}

std::vector<bool> with_ancestors(const Trace& trace, std::vector<bool> marked) {
  for (auto event = static_cast<EventId>(marked.size()) - 1; event >= 0; --event) {
    if (!marked[event]) continue;
    for (const EventId earlier : trace.after(event)) marked[earlier] = true;
  }
  return marked;
}

// Sorts `events` and drops repeats. It also drops those that the last one directly follows, since an edge
// from the last implies them.
void reduce(std::vector<EventId>& events, const Trace& trace) {
  if (events.size() < 2) return;
  sort_without_repeats(events);
  const auto implied = trace.after(events.back());
  std::erase_if(events,
                [&](EventId event) { return std::binary_search(implied.begin(), implied.end(), event); });
}

}  // namespace

Trace condense(const Trace& trace) {
  Trace result{
      .rank = trace.rank,
      .ending = trace.ending,
      .scopes = trace.scopes,
      .accesses = trace.accesses,
      .intervals = trace.intervals,
      .counter_uses = trace.counter_uses,
      .bypasses = trace.ending == trace::Ending::kStuck ? trace.bypasses : std::vector<trace::Bypass>(),
      .bindings = trace.bindings,
      .conditions = trace.conditions,
      .candidates = trace.candidates,
      .sightings = trace.sightings,
      .faults = trace.faults,
      .stops = trace.stops};
  result.events.reserve(trace.accesses.size() + trace.counter_uses.size());

  const std::vector<bool> has_effect = events_with_effects(trace);
  const std::vector<bool> needed = with_ancestors(trace, has_effect);
  // For each old event, the new one that takes its place: its own copy, or else its only predecessor's.
  std::vector<EventId> stand_in(trace.events.size(), ir::kNone);
  std::vector<EventId> after;
  for (EventId event = 0; event < std::ssize(trace.events); ++event) {
    if (!needed[event]) continue;
    after.clear();
    for (const EventId earlier : trace.after(event)) {
      if (stand_in[earlier] != ir::kNone) after.push_back(stand_in[earlier]);
    }
    reduce(after, result);
    if (!has_effect[event] && after.size() <= 1) {
      if (!after.empty()) stand_in[event] = after.front();
      continue;
    }
    stand_in[event] = static_cast<EventId>(result.events.size());
    result.edges.insert(result.edges.end(), after.begin(), after.end());
    trace::Event& kept = result.events.emplace_back(trace.events[event]);
    kept.after_end = result.edges.size();
    if (!has_effect[event]) kept.kind = trace::Event::Kind::kJoin;
  }
  for (trace::Access& access : result.accesses) access.event = stand_in[access.event];
  for (trace::CounterUse& use : result.counter_uses) {
    use.event = stand_in[use.event];
    if (use.fence != ir::kNone) use.fence = stand_in[use.fence];
  }
  return result;
}

}  // namespace flowverify::check
