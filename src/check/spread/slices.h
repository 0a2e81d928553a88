#pragma once

// A slice is what one share needs of one rank's trace. docs/analysis.md says what each kind has, and why that
// is enough.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "check/order/event_graph.h"
#include "check/spread/division.h"
#include "check/spread/sketch.h"

namespace flowverify::check {

// Order that the owner of a counter has proved, for a share that does not have the counter's uses. Its events
// are numbered as in the whole traces.
struct Link {
  enum class Kind : uint8_t {
    kLanded,    // the gate of the wait `to` follows the signal `from`
    kIssued,    // that gate follows all that the signal follows
    kSameGate,  // the wait `to` follows the gate of the wait `from`
  };
  EventRef from;
  EventRef to;
  int32_t share = 0;  // for which it is meant
  Kind kind = Kind::kLanded;
};

struct Slice {
  trace::Trace trace;
  std::vector<trace::EventId> events;  // for each of its events, the number that it has in the whole trace
  std::vector<int32_t> accesses;       // the same for its accesses, if the run has polls
  std::vector<Link> links;             // that lead to its events
  FLOWVERIFY_FIELDS(trace, events, accesses, links)
};

// The position of an event or an access in a slice, given the slice's `events` or `accesses`.
int32_t number_in_slice(std::span<const int32_t> in_whole, int32_t number);

// Except for findings, a share gets no slice of a trace that has nothing for it but barriers.
class Slicer {
 public:
  using Take = std::function<void(int32_t share, const Slice&)>;

  // `links` are those that lead to the trace's events.
  Slicer(const trace::Trace& trace, const Division& division, Purpose purpose, std::span<const Link> links);

  // Calls `take` for every `step`-th share from `first` on. Each share's slice can be cut only once.
  void cut(int32_t first, int32_t step, const Take& take);

 private:
  // What one share needs, beyond the common events.
  struct Need {
    int32_t share = 0;
    std::vector<Sketch::Point> points;  // in the sketch at hand
    std::vector<Link> links;
  };

  void find_issues();
  void mark(int32_t share, trace::EventId event);
  void mark_skeleton();
  void mark_counters(std::span<const Link> links);
  void cut_from(const Sketch& wider, std::span<Need> needs, const Take& take) const;
  Sketch thinned_for(const Sketch& wider, std::span<Need> needs) const;
  Sketch::Marks marks_for(const Sketch& sketch, std::span<const Need> needs) const;
  Slice slice_of(const Sketch& sketch, Need& need) const;
  void reserve(const Sketch& sketch, Slice& slice) const;
  bool has_use(trace::EventId event) const { return first_use_[event] != first_use_[event + 1]; }
  bool has_bindings(int32_t share) const;
  bool add_use(Share share, Slice& slice) const;
  void add_accesses(Share share, Slice& slice) const;
  void give_a_gate(trace::EventId wait, Slice& slice) const;
  void add_sightings(Share share, Slice& slice) const;
  void add_all_the_rest(trace::Trace& result) const;
  void add_launches(int32_t share, trace::Trace& result) const;

  const trace::Trace& trace_;
  std::span<const ir::BufferId> polled_;
  Shares shares_;
  Purpose purpose_;
  Sketch sketch_;
  std::vector<int32_t> first_access_;  // by event, as are the next three
  std::vector<int32_t> first_use_;
  Sketch::Marks is_common_;             // it is in every slice that is made
  std::vector<trace::EventId> issues_;  // empty if the trace has none
  std::vector<int32_t> launches_;       // by scope
  std::vector<Need> needs_;             // by share
};

}  // namespace flowverify::check
