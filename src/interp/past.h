#pragma once

// What the next statement of an agent follows, in sequential order.

#include <cstdint>
#include <map>
#include <vector>

#include "interp/recorder.h"

namespace flowverify::interp {

// The transfers and signals that were issued and that nothing has waited for yet.
class InFlight {
 public:
  void add_get(EventId event) { all_.push_back(event); }
  void add_put_or_signal(EventId event, int32_t peer);

  // What a put or signal to the peer must land after, or kNone.
  EventId fence_before(int32_t peer) const;

  void fence(Recorder& recorder);
  // The event at which all of them, and `after`, have finished.
  EventId quiet(std::vector<EventId> after, Recorder& recorder);

  // `condense` must follow a series of these, before anything else is asked.
  void include(const InFlight& other);
  // Replaces each list with one event, so that a copy is cheap and makes few edges.
  void condense(Recorder& recorder);

 private:
  using ByPeer = std::map<int32_t, std::vector<EventId>>;

  std::vector<EventId> all_;
  ByPeer unfenced_;  // the puts and signals since the last fence
  ByPeer fenced_;    // one event that stands for those before it
};

struct Past {
  std::vector<EventId> after;
  InFlight in_flight;
  // By this round, every transfer of this rank that can precede the next statement has really landed. The
  // transfers of other agents that land later do not hold this agent back.
  int32_t lands_by = 0;

  // Agents that meet pool their pasts: `include` each, and then `condense`.
  void include(const Past& other);
  void condense(Recorder& recorder);
};

}  // namespace flowverify::interp
