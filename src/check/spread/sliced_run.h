#pragma once

#include <span>
#include <vector>

#include "check/spread/slices.h"

namespace flowverify::check {

// The slices of one share, as the traces of a run of their own.
class SlicedRun {
 public:
  SlicedRun(int ranks, std::vector<Slice> slices);

  std::span<const trace::Trace> traces() const { return traces_; }
  EventRef in_whole(EventRef event) const { return {event.rank, events_[event.rank][event.event]}; }
  // What its links come to in the graph of its traces.
  std::vector<Edge> edges(const EventGraph& graph) const;

 private:
  EventRef in_slice(EventRef event) const;
  void count_ranks_at_barriers();

  std::vector<trace::Trace> traces_;
  std::vector<std::vector<trace::EventId>> events_;
  std::vector<Link> links_;
};

}  // namespace flowverify::check
