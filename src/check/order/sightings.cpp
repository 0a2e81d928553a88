#include "check/order/sightings.h"

#include <algorithm>

#include "base/sorted.h"

namespace flowverify::check {

WindowAccess access_at(const EventGraph& graph, int32_t rank, int32_t access) {
  const trace::Trace& trace = graph.traces()[rank];
  const trace::Access& own = trace.accesses[access];
  return {{rank, own.event}, graph.node({rank, own.event}), own.memory, trace.box(own)};
}

bool reads_for_put(const trace::Event& event) {
  return event.kind == trace::Event::Kind::kLocal && event.peer != ir::kNone;
}

Sightings::Sightings(const EventGraph& graph) : graph_(graph) {
  using enum trace::Sighting::Kind;
  for (const trace::Trace& trace : graph.traces()) {
    for (const trace::Sighting& sighting : trace.sightings) {
      const WindowAccess poll = access_at(graph, trace.rank, sighting.poll);
      const trace::Store& store = sighting.store;
      if ((sighting.kind != kSeen && sighting.kind != kPartlySeen) || store.rank == ir::kNone ||
          poll.node == ir::kNone)
        continue;
      all_.push_back(
          {access_at(graph, store.rank, store.access), poll, store.turn, sighting.kind == kPartlySeen});
    }
  }
  std::ranges::stable_sort(all_, {},
                           [](const Seen& seen) { return std::pair(seen.poll.memory, seen.poll.node); });
  for (const Seen& seen : all_) by_write_[seen.write.node].push_back(&seen);
}

std::span<const Seen> Sightings::in(const trace::Memory& window) const {
  return items_with(all_, window, [](const Seen& seen) { return seen.poll.memory; });
}

std::span<const Seen* const> Sightings::of_write(Node write) const {
  const auto found = by_write_.find(write);
  return found == by_write_.end() ? std::span<const Seen* const>() : found->second;
}

std::vector<Edge> Sightings::edges() const {
  std::vector<Edge> edges;
  for (const Seen& seen : all_) {
    const trace::Trace& trace = graph_.traces()[seen.write.event.rank];
    const auto link = [&](trace::EventId event) {
      edges.push_back({graph_.node({trace.rank, event}), seen.poll.node});
    };
    for (const trace::EventId earlier : trace.after(seen.write.event.event)) {
      if (earlier + 1 == seen.write.event.event && reads_for_put(trace.events[earlier])) {
        std::ranges::for_each(trace.after(earlier), link);
      } else {
        link(earlier);
      }
    }
  }
  return edges;
}

}  // namespace flowverify::check
