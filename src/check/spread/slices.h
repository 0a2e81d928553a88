#pragma once

// A slice is what one share needs of one rank's trace. docs/analysis.md says what each kind has, and why that
// is enough.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "check/order/event_graph.h"
#include "check/spread/division.h"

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

// Calls `take` with a share's index and its slice. Except for findings, a share gets no slice of a trace that
// has nothing for it but barriers. `links` are those that lead to the trace's events.
void cut_slices(const trace::Trace& trace, const Division& division, Purpose purpose,
                std::span<const Link> links, const std::function<void(int32_t, const Slice&)>& take);

}  // namespace flowverify::check
