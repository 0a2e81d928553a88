#include "check/spread/slices.h"

#include <algorithm>
#include <numeric>

#include "check/order/sightings.h"

namespace flowverify::check {
namespace {

// For each event, the position of the first of `records` that is of that event or a later one.
template <class Records>
std::vector<int32_t> starts_by_event(const Records& records, size_t events) {
  std::vector<int32_t> starts(events + 1);
  for (const auto& record : records) ++starts[record.event + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace

int32_t number_in_slice(std::span<const int32_t> in_whole, int32_t number) {
  return static_cast<int32_t>(std::ranges::lower_bound(in_whole, number) - in_whole.begin());
}

Slicer::Slicer(const trace::Trace& trace, const Division& division, Purpose purpose,
               std::span<const Link> links)
    : trace_(trace),
      polled_(division.polled),
      shares_(division.shares_for(purpose)),
      purpose_(purpose),
      sketch_(trace),
      first_use_(starts_by_event(trace.counter_uses, trace.events.size())),
      is_common_(trace.events.size()),
      needs_(shares_.count) {
  find_issues();
  launches_.reserve(trace.scopes.size());
  for (const trace::Scope& scope : trace.scopes)
    launches_.push_back(scope.parent == ir::kNone ? static_cast<int32_t>(scope.index)
                                                  : launches_[scope.parent]);
  purpose == Purpose::kFindings ? mark_skeleton() : mark_counters(links);
  if (purpose == Purpose::kLinks) {
    sketch_ = thinned_for(sketch_, needs_);  // few of the events are left, and that need be found only once
    return;
  }
  first_access_ = starts_by_event(trace.accesses, trace.events.size());
  for (const trace::Access& access : trace.accesses) mark(shares_.of(access.memory.owner), access.event);
}

void Slicer::cut(int32_t first, int32_t step, const Take& take) {
  std::vector<Need> wanted;
  for (int32_t share = first; share < shares_.count; share += step) {
    if (needs_[share].points.empty() && purpose_ != Purpose::kFindings && !has_bindings(share)) continue;
    wanted.emplace_back(std::move(needs_[share])).share = share;
  }
  if (!wanted.empty()) cut_from(sketch_, wanted, take);
}

void Slicer::find_issues() {
  trace::EventId issue = ir::kNone;
  for (auto event = static_cast<trace::EventId>(trace_.events.size()) - 1; event >= 0; --event) {
    if (trace_.events[event].kind == trace::Event::Kind::kIssue) {
      issue = event;
      issues_.resize(trace_.events.size(), ir::kNone);
    } else if (issue != ir::kNone && trace_.events[event].async) {
      issues_[event] = issue;
    }
  }
}

// The analysis finds an event's issue, and the put that a read is for, by their places in the trace.
void Slicer::mark(int32_t share, trace::EventId event) {
  std::vector<Sketch::Point>& points = needs_[share].points;
  if (!points.empty() && points.back() == event) return;
  if (!issues_.empty() && issues_[event] != ir::kNone) points.push_back(issues_[event]);
  if (reads_for_put(trace_.events[event])) mark(share, event + 1);
  points.push_back(event);
}

void Slicer::mark_skeleton() {
  for (const trace::CounterUse& use : trace_.counter_uses) {
    is_common_[use.event] = 1;
    if (use.fence != ir::kNone) is_common_[use.fence] = 1;
  }
  for (const trace::Access& access : trace_.accesses) {
    const trace::Event& event = trace_.events[access.event];
    // Another agent's flush can hold a put back, and a write that a poll sees orders the two.
    const bool gives_order =
        (event.lands && !issues_.empty()) || std::ranges::binary_search(polled_, access.memory.buffer);
    if (event.finished && !gives_order) continue;
    is_common_[access.event] = 1;
    if (reads_for_put(event)) is_common_[access.event + 1] = 1;
  }
  for (size_t event = 0; event < trace_.events.size(); ++event) {
    if (only_carries_order(trace_.events[event])) is_common_[event] = 1;
  }
}

void Slicer::mark_counters(std::span<const Link> links) {
  for (size_t id = 0; id < trace_.events.size(); ++id) {
    const trace::Event& event = trace_.events[id];
    if (only_carries_order(event) && event.kind != trace::Event::Kind::kIssue) is_common_[id] = 1;
  }
  for (const trace::CounterUse& use : trace_.counter_uses) {
    if (use.memory.buffer == trace::kBarrierBuffer) {
      is_common_[use.event] = 1;
      continue;
    }
    mark(shares_.of(use.memory.owner), use.event);
    if (use.fence != ir::kNone) mark(shares_.of(use.memory.owner), use.fence);
    if (!use.changed()) continue;
    mark(shares_.of(trace_.rank), use.event);  // a link may start here
    // A link may speak of all that a signal follows, so whoever proves it must see all of that.
    if (purpose_ != Purpose::kLinks) continue;
    for (const trace::EventId earlier : trace_.after(use.event)) mark(shares_.of(use.memory.owner), earlier);
  }
  for (const Link& link : links) {
    mark(link.share, link.to.event);
    needs_[link.share].links.push_back(link);
  }
}

// Thins the sketch for all of `needs`, and then for each half of them. So the cost grows with the
// logarithm of the number of shares, and not with that number.
void Slicer::cut_from(const Sketch& wider, std::span<Need> needs, const Take& take) const {
  const Sketch sketch = thinned_for(wider, needs);
  if (needs.size() == 1) return take(needs.front().share, slice_of(sketch, needs.front()));
  size_t points = 0;
  for (const Need& need : needs) points += need.points.size();
  size_t half = 1;
  for (size_t sum = needs.front().points.size();
       half + 1 < needs.size() && 2 * (sum + half) < points + needs.size(); ++half)
    sum += needs[half].points.size();
  cut_from(sketch, needs.first(half), take);
  cut_from(sketch, needs.subspan(half), take);
}

// It also renumbers the points of `needs`.
Sketch Slicer::thinned_for(const Sketch& wider, std::span<Need> needs) const {
  std::vector<Sketch::Point> stand_ins;
  Sketch sketch = wider.thinned(marks_for(wider, needs), stand_ins, purpose_ != Purpose::kFindings);
  for (Need& need : needs) {
    for (Sketch::Point& point : need.points) point = stand_ins[point];
  }
  return sketch;
}

Sketch::Marks Slicer::marks_for(const Sketch& sketch, std::span<const Need> needs) const {
  Sketch::Marks marks(sketch.size());
  for (Sketch::Point point = 0; point < sketch.size(); ++point)
    marks[point] = is_common_[sketch.event(point)];
  for (const Need& need : needs) {
    for (const Sketch::Point point : need.points) marks[point] = 1;
  }
  return marks;
}

Slice Slicer::slice_of(const Sketch& sketch, Need& need) const {
  const Sketch::Marks kept = marks_for(sketch, {&need, 1});
  Slice slice{.trace = {.rank = trace_.rank, .ending = trace_.ending}, .links = std::move(need.links)};
  trace::Trace& result = slice.trace;
  reserve(sketch, slice);
  const Share share = shares_[need.share];
  for (Sketch::Point point = 0; point < sketch.size(); ++point) {
    slice.events.push_back(sketch.event(point));
    for (const Sketch::Point earlier : sketch.after(point)) result.edges.push_back(earlier);
    trace::Event& event = result.events.emplace_back(trace_.events[sketch.event(point)]);
    event.after_end = result.edges.size();
    const bool has_lost_use = has_use(sketch.event(point)) && (kept[point] == 0 || !add_use(share, slice));
    if (kept[point] == 0 || (has_lost_use && event.kind != trace::Event::Kind::kSignal))
      event.kind = trace::Event::Kind::kJoin;
    // What is served is numbered by its use. With none it goes just before, which no edge forbids.
    if (has_lost_use && trace::phase_at(event.time) == trace::Phase::kServing) --event.time;
    if (kept[point] != 0 && purpose_ != Purpose::kLinks) add_accesses(share, slice);
  }
  for (trace::CounterUse& use : result.counter_uses) {
    if (use.fence != ir::kNone) use.fence = number_in_slice(slice.events, use.fence);
  }
  for (const Link& link : slice.links) give_a_gate(link.to.event, slice);
  if (purpose_ != Purpose::kLinks) add_sightings(share, slice);
  purpose_ == Purpose::kFindings ? add_all_the_rest(result) : add_launches(need.share, result);
  return slice;
}

// Growing these by steps would touch twice the pages.
void Slicer::reserve(const Sketch& sketch, Slice& slice) const {
  size_t edges = 0;
  size_t uses = 0;
  size_t accesses = 0;
  size_t intervals = 0;
  for (Sketch::Point point = 0; point < sketch.size(); ++point) {
    const trace::EventId event = sketch.event(point);
    edges += sketch.after(point).size();
    uses += has_use(event) ? 1 : 0;
    if (purpose_ == Purpose::kLinks) continue;
    for (int32_t at = first_access_[event]; at < first_access_[event + 1]; ++at, ++accesses)
      intervals += trace_.accesses[at].dimensions;
  }
  slice.events.reserve(sketch.size());
  slice.trace.events.reserve(sketch.size());
  slice.trace.edges.reserve(edges);
  slice.trace.counter_uses.reserve(uses);
  slice.trace.accesses.reserve(accesses);
  slice.trace.intervals.reserve(intervals);
}

bool Slicer::has_bindings(int32_t share) const {
  return purpose_ == Purpose::kProof && share == 0 && !trace_.bindings.empty();
}

// This and the next are for the slice's last event. Returns whether the share needs its use.
bool Slicer::add_use(Share share, Slice& slice) const {
  const trace::CounterUse& use = trace_.counter_uses[first_use_[slice.events.back()]];
  if (purpose_ != Purpose::kFindings && use.memory.buffer != trace::kBarrierBuffer &&
      !share.has(use.memory.owner))
    return false;
  trace::Trace& result = slice.trace;
  for (const trace::Condition& condition : trace_.conditions_of(use))
    result.conditions.emplace_back(condition).use = static_cast<int32_t>(result.counter_uses.size());
  result.counter_uses.emplace_back(use).event = static_cast<trace::EventId>(slice.events.size()) - 1;
  return true;
}

// Messages and the rules for polls ask what else an event touches.
void Slicer::add_accesses(Share share, Slice& slice) const {
  const bool needs_all = purpose_ == Purpose::kFindings || !polled_.empty();
  trace::Trace& result = slice.trace;
  for (int32_t at = first_access_[slice.events.back()]; at < first_access_[slice.events.back() + 1]; ++at) {
    if (!needs_all && !share.has(trace_.accesses[at].memory.owner)) continue;
    trace::Access& access = result.accesses.emplace_back(trace_.accesses[at]);
    const trace::Box box = trace_.box(access);
    access.event = static_cast<trace::EventId>(slice.events.size()) - 1;
    access.first_interval = result.intervals.size();
    result.intervals.insert(result.intervals.end(), box.begin(), box.end());
    if (!polled_.empty()) slice.accesses.push_back(at);
  }
}

// A wait keeps its gate for the links that lead there. If it was served, it goes after all that was.
void Slicer::give_a_gate(trace::EventId wait, Slice& slice) const {
  trace::Event& event = slice.trace.events[number_in_slice(slice.events, wait)];
  event.kind = trace::Event::Kind::kWait;
  event.async = event.lands = false;
  const int32_t time = trace_.events[wait].time;
  if (trace::phase_at(time) == trace::Phase::kServing) event.time = time + 1;
}

void Slicer::add_sightings(Share share, Slice& slice) const {
  for (const trace::Sighting& sighting : trace_.sightings) {
    if (purpose_ == Purpose::kFindings || share.has(trace_.accesses[sighting.poll].memory.owner))
      slice.trace.sightings.emplace_back(sighting).poll = number_in_slice(slice.accesses, sighting.poll);
  }
}

void Slicer::add_all_the_rest(trace::Trace& result) const {
  result.scopes = trace_.scopes;
  if (trace_.ending == trace::Ending::kStuck) result.bypasses = trace_.bypasses;
  result.bindings = trace_.bindings;
  result.candidates = trace_.candidates;
  result.faults = trace_.faults;
  result.stops = trace_.stops;
}

// A proof puts nothing into words, so of a scope it needs only the launch.
void Slicer::add_launches(int32_t share, trace::Trace& result) const {
  const auto to_launch = [&](trace::ScopeId& scope) {
    if (scope == ir::kNone) return;
    scope = launches_[scope];
    while (std::ssize(result.scopes) <= scope) result.scopes.push_back({.index = std::ssize(result.scopes)});
  };
  for (trace::Event& event : result.events) to_launch(event.scope);
  if (has_bindings(share)) result.bindings = trace_.bindings;
  for (trace::Binding& binding : result.bindings) to_launch(binding.scope);
}

}  // namespace flowverify::check
