#include "check/analysis.h"
#include "check/spread/sketch.h"

namespace flowverify::check {
namespace {

Sketch::Marks events_with_effects(const trace::Trace& trace) {
  Sketch::Marks marked(trace.events.size());
  for (const trace::Access& access : trace.accesses) marked[access.event] = 1;
  for (const trace::CounterUse& use : trace.counter_uses) {
    marked[use.event] = 1;
    if (use.fence != ir::kNone) marked[use.fence] = 1;
  }
  for (size_t event = 0; event < marked.size(); ++event) {
    if (only_carries_order(trace.events[event])) marked[event] = 1;
  }
  return marked;
}

}  // namespace

bool only_carries_order(const trace::Event& event) {
  using enum trace::Event::Kind;
  const trace::Event::Kind kind = event.kind;
  return kind == kIssue || kind == kFence || kind == kQuiet || kind == kSystemFence || kind == kDeviceFence;
}

trace::Trace condense(const trace::Trace& trace) {
  trace::Trace result{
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
  const Sketch::Marks has_effect = events_with_effects(trace);
  std::vector<Sketch::Point> stand_ins;
  const Sketch sketch = Sketch(trace).thinned(has_effect, stand_ins);
  result.events.reserve(sketch.size());
  for (Sketch::Point point = 0; point < sketch.size(); ++point) {
    for (const Sketch::Point earlier : sketch.after(point)) result.edges.push_back(earlier);
    trace::Event& kept = result.events.emplace_back(trace.events[sketch.event(point)]);
    kept.after_end = result.edges.size();
    if (has_effect[sketch.event(point)] == 0) kept.kind = trace::Event::Kind::kJoin;
  }
  for (trace::Access& access : result.accesses) access.event = stand_ins[access.event];
  for (trace::CounterUse& use : result.counter_uses) {
    use.event = stand_ins[use.event];
    if (use.fence != ir::kNone) use.fence = stand_ins[use.fence];
  }
  return result;
}

}  // namespace flowverify::check
