#include "check/spread/sliced_run.h"

#include <algorithm>
#include <map>
#include <utility>

namespace flowverify::check {

SlicedRun::SlicedRun(int ranks, std::vector<Slice> slices) : traces_(ranks), events_(ranks) {
  for (int32_t rank = 0; rank < ranks; ++rank) traces_[rank].rank = rank;
  std::vector<std::span<const int32_t>> accesses(ranks);
  for (Slice& slice : slices) {
    const int32_t rank = slice.trace.rank;
    traces_[rank] = std::move(slice.trace);
    events_[rank] = std::move(slice.events);
    accesses[rank] = slice.accesses;
    links_.insert(links_.end(), slice.links.begin(), slice.links.end());
  }
  for (trace::Trace& trace : traces_) {
    for (trace::Sighting& sighting : trace.sightings) {
      for (trace::Store* store : {&sighting.store, &sighting.replacement}) {
        if (store->rank != ir::kNone) store->access = number_in_slice(accesses[store->rank], store->access);
      }
    }
  }
  if (std::ssize(slices) < ranks) count_ranks_at_barriers();
}

// A barrier that waits for all its ranks also waits for those of them that have a slice.
void SlicedRun::count_ranks_at_barriers() {
  std::map<trace::CounterId, int64_t> present;
  std::vector<std::pair<trace::CounterUse*, const int64_t*>> waits;
  for (trace::Trace& trace : traces_) {
    for (trace::CounterUse& use : trace.counter_uses) {
      if (use.memory.buffer == trace::kBarrierBuffer && use.reads())
        waits.emplace_back(&use, &++present[use.counter()]);
    }
  }
  for (const auto& [wait, count] : waits) wait->value = wait->seen = *count;
}

EventRef SlicedRun::in_slice(EventRef event) const {
  return {event.rank, number_in_slice(events_[event.rank], event.event)};
}

std::vector<Edge> SlicedRun::edges(const EventGraph& graph) const {
  std::vector<Edge> edges;
  // Events that were served at one time can have changed places here, and a proof may always go without.
  const auto add = [&](Node from, Node to) {
    if (from < to) edges.push_back({from, to});
  };
  Node last_wait = ir::kNone;
  for (const Link& link : links_) {
    const EventRef from = in_slice(link.from);
    const Node wait = graph.node(in_slice(link.to));
    if (std::exchange(last_wait, wait) != wait) add(gate_of(wait), wait);
    switch (link.kind) {
      case Link::Kind::kLanded: add(graph.node(from), gate_of(wait)); break;
      case Link::Kind::kSameGate: add(gate_of(graph.node(from)), wait); break;
      case Link::Kind::kIssued:
        for (const trace::EventId earlier : traces_[from.rank].after(from.event))
          add(graph.node({from.rank, earlier}), gate_of(wait));
    }
  }
  return edges;
}

}  // namespace flowverify::check
