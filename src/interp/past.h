#pragma once

// What the next statement of an agent follows, in sequential order.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "interp/recorder.h"
#include "interp/threads.h"

namespace flowverify::interp {

// The transfers and signals that were issued and that nothing has waited for yet.
class InFlight {
 public:
  void add_get(EventId event) { all_.push_back(event); }
  void add_put_or_signal(EventId event, int32_t peer, int32_t queue);

  // What a put or signal to the peer must land after, or kNone.
  EventId fence_before(int32_t peer) const;

  // What it must also land after if it is on this queue, which may be kNone.
  EventId last_on_queue(int32_t peer, int32_t queue) const;
  void fence(Recorder& recorder);
  // The event at which all of them, and `after`, have finished.
  EventId quiet(std::vector<EventId> after, Recorder& recorder);

  // Merges in what another agent has in flight. After the last such call, `condense` must be called before
  // any other member.
  void include(const InFlight& other);
  // Replaces each list with one event, so that a copy is cheap and makes few edges.
  void condense(Recorder& recorder);

 private:
  using ByPeer = std::map<int32_t, std::vector<EventId>>;

  std::vector<EventId> all_;
  ByPeer unfenced_;  // the puts and signals since the last fence
  ByPeer fenced_;    // one event that finishes when all those before the last fence have
  std::map<std::pair<int32_t, int32_t>, std::vector<EventId>> queued_;  // the last, by peer and queue
};

// `after` holds the events that have finished before the agent's next statement starts.
struct Past {
  std::vector<EventId> after;
  std::optional<PartedThreads> parted;
  InFlight in_flight;
  // The round by which every transfer that the next statement can follow has really landed in this rank's
  // storage. Transfers that land later belong to other agents, and do not hold this one back.
  int32_t lands_by = 0;
  // The next statement may follow the issue of those signals to steered counters whose tickets are below
  // this.
  int64_t tickets_heard = 0;

  PartedThreads& part_threads();
  void meet_threads();

  // When agents meet at a Sync or at the end of a Parallel, their pasts are merged: call `include` for each,
  // and then `condense`.
  void include(const Past& other);
  void condense(Recorder& recorder);
};

}  // namespace flowverify::interp
