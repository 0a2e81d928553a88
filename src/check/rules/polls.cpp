#include "check/rules/polls.h"

#include <algorithm>
#include <bit>

#include "check/explain/poll_message.h"

namespace flowverify::check {
namespace {

using trace::Interval;
using trace::Sighting;

// Some elements of a window, as stretches of their row-major positions.
class ElementSet {
 public:
  explicit ElementSet(std::span<const int64_t> shape) : strides_(dense_strides(Dims(shape))) {}

  // With each element it adds the others of its aligned `unit` of elements.
  void add(Box box, int64_t unit) {
    for_each_run(box, [&](int64_t first, int64_t end) {
      first -= first % unit;
      end += (unit - end % unit) % unit;
      if (!stretches_.empty() && stretches_.back().first <= first && first <= stretches_.back().second) {
        stretches_.back().second = std::max(stretches_.back().second, end);
      } else {
        stretches_.emplace_back(first, end);
      }
    });
  }

  bool covers(Box box) {
    std::ranges::sort(stretches_);
    bool all = true;
    auto next = stretches_.begin();
    int64_t covered_to = 0;
    for_each_run(box, [&](int64_t first, int64_t end) {
      for (covered_to = std::max(covered_to, first); next != stretches_.end() && next->first <= covered_to;
           ++next)
        covered_to = std::max(covered_to, next->second);
      all = all && covered_to >= end;
    });
    return all;
  }

 private:
  // Visits the box's stretches of consecutive elements, in rising order.
  template <class Visit>
  void for_each_run(Box box, const Visit& visit, size_t axis = 0, int64_t start = 0) const {
    if (axis == box.size()) return visit(start, start + 1);
    const Interval& side = box[axis];
    if (axis + 1 == box.size() && side.step == 1)
      return visit(start + side.offset, start + side.offset + side.extent);
    for (int64_t i = 0; i < side.extent; ++i)
      for_each_run(box, visit, axis + 1,
                   start + (side.offset + i * side.step) * strides_[static_cast<int>(axis)]);
  }

  Dims strides_;
  std::vector<std::pair<int64_t, int64_t>> stretches_;
};

// Gathers what polls have seen of a window, until that covers `wanted`.
class Coverage {
 public:
  Coverage(const Describer& describer, const trace::Memory& window, Box wanted)
      : wanted_(wanted), seen_(describer.shape_of(window.buffer)) {
    const ir::Buffer& buffer = describer.program().buffers[window.buffer];
    unit_ = std::max<int64_t>(buffer.atomic_bytes / static_cast<int64_t>(size_of(buffer.type)), 1);
  }

  // False is quick, and saves asking whether the poll is early enough.
  bool may_gain_from(const Seen& seen) const {
    return overlap(seen.write.box, wanted_) && (unit_ > 1 || overlap(seen.poll.box, wanted_));
  }

  // Returns true if it is plain that all is covered now. That is tested only each time that the sightings
  // have doubled, which keeps the tests from costing more than the sightings.
  bool add(const Seen& seen) {
    const std::vector<Interval> shared = trace::intersection(seen.write.box, seen.poll.box);
    if (covers(shared, wanted_)) return true;
    const bool lands_together = !seen.is_partial && covers(seen.write.box, wanted_);
    seen_.add(shared, lands_together ? unit_ : 1);
    return std::has_single_bit(++sightings_) && is_whole();
  }

  bool is_whole() { return seen_.covers(wanted_); }

 private:
  Box wanted_;
  ElementSet seen_;
  int64_t unit_ = 1;
  size_t sightings_ = 0;
};

// Whether a poll cannot see what `replacement` replaced, because that or a later write is visible to it.
bool is_out_of_sight(const Describer& describer, Orders& orders, const WindowAccess& poll, Node start,
                     const Sighting& old) {
  const EventGraph& graph = orders.graph();
  const WindowAccess replacement = access_at(graph, old.replacement.rank, old.replacement.access);
  if (start == ir::kNone) return false;
  if (orders.strong().happens_before(replacement.node, start)) return true;
  std::vector<Interval> shared = trace::intersection(replacement.box, poll.box);
  if (old.store.rank != ir::kNone)
    shared = trace::intersection(shared, access_at(graph, old.store.rank, old.store.access).box);

  Coverage coverage(describer, poll.memory, shared);
  const std::span<const Seen> all = orders.sightings().in(poll.memory);
  const auto end =
      poll.node == ir::kNone
          ? all.end()
          : std::ranges::upper_bound(all, poll.node, {}, [](const Seen& seen) { return seen.poll.node; });
  for (auto place = end; place != all.begin();) {
    const Seen& seen = *--place;
    if (seen.turn < old.replacement.turn || !coverage.may_gain_from(seen)) continue;
    const bool is_visible =
        orders.is_visible(seen.poll.node, start) || orders.is_visible(seen.write.node, start);
    if (is_visible && coverage.add(seen)) return true;
  }
  return coverage.is_whole() || orders.is_visible(replacement.node, start);
}

// The one node that a poll starts after, or kNone. An agent's statements each follow one event.
Node start_of(const EventGraph& graph, const WindowAccess& poll) {
  const auto after = graph.traces()[poll.event.rank].after(poll.event.event);
  return after.empty() ? ir::kNone : graph.node({poll.event.rank, after.front()});
}

}  // namespace

bool check_polls(const Describer& describer, Orders& orders, Causes& causes) {
  const EventGraph& graph = orders.graph();
  bool any_is_stuck = false;
  for (const trace::Trace& trace : graph.traces()) {
    int32_t reported = ir::kNone;  // the last poll that was
    for (const Sighting::Kind kind : {Sighting::Kind::kOld, Sighting::Kind::kUnmet}) {
      for (const Sighting& sighting : trace.sightings) {
        if (sighting.kind != kind) continue;
        const WindowAccess poll = access_at(graph, trace.rank, sighting.poll);
        const int64_t line = line_key(describer.where(poll.event));
        any_is_stuck |= kind == Sighting::Kind::kUnmet;
        if (sighting.poll == reported ||
            (kind == Sighting::Kind::kOld &&
             is_out_of_sight(describer, orders, poll, start_of(graph, poll), sighting)))
          continue;
        reported = sighting.poll;
        if (kind == Sighting::Kind::kOld) {
          causes.add(FindingKind::kAmbiguousWait, {line}, trace.rank, {trace.rank, ir::kNone},
                     [&] { return explain_old_value(describer, poll, sighting); });
        } else {
          causes.add(FindingKind::kDeadlock, {line}, trace.rank, {trace.rank, ir::kNone},
                     [&] { return explain_stuck_poll(describer, poll, sighting); });
        }
      }
    }
  }
  return any_is_stuck;
}

bool is_seen_by_polls(const Describer& describer, Orders& orders, const trace::Memory& window,
                      const Touch& write, const Touch& later, bool or_replaced) {
  const std::span<const Seen* const> own = orders.sightings().of_write(write.node);
  if (or_replaced ? orders.sightings().in(window).empty() : own.empty()) return false;
  const std::vector<Interval> shared = trace::intersection(write.box, later.box);
  Coverage coverage(describer, window, shared);
  const auto is_enough = [&](const Seen& seen) {
    if (seen.write.memory != window || seen.write.node < write.node || !coverage.may_gain_from(seen))
      return false;
    const bool is_before = later.reads() ? orders.is_visible(seen.poll.node, later.node)
                                         : orders.weak().happens_before(seen.poll.node, later.node);
    return is_before && coverage.add(seen);
  };
  if (or_replaced)
    return std::ranges::any_of(orders.sightings().in(window), is_enough) || coverage.is_whole();
  // The poll that is meant for the access is most likely the last before it.
  const auto end =
      std::ranges::upper_bound(own, later.node, {}, [](const Seen* seen) { return seen->poll.node; });
  return std::any_of(std::make_reverse_iterator(end), own.rend(),
                     [&](const Seen* seen) { return is_enough(*seen); }) ||
         coverage.is_whole();
}

bool is_source_freed_by_polls(const Describer& describer, Orders& orders, Node read, Node later) {
  const EventGraph& graph = orders.graph();
  EventRef write = graph.ref(read);
  if (reads_for_put(graph.event(write))) ++write.event;
  const std::span<const Seen* const> sightings = orders.sightings().of_write(graph.node(write));
  // An operation with indices writes several boxes, and polls may have seen only some.
  if (sightings.empty() || describer.writes_of(write) > 1) return false;
  Coverage coverage(describer, sightings.front()->write.memory, sightings.front()->write.box);
  const auto is_enough = [&](const Seen* seen) {
    return orders.weak().happens_before(seen->poll.node, later) && coverage.add(*seen);
  };
  return std::ranges::any_of(sightings, is_enough) || coverage.is_whole();
}

// A poll sees no write of its own round.
bool landed_before(const EventGraph& graph, const Touch& write, const Touch& poll) {
  return trace::round_at(graph.event(write.node).time) < trace::round_at(graph.event(poll.node).time);
}

}  // namespace flowverify::check
