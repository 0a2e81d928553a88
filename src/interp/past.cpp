#include "interp/past.h"

#include <algorithm>

#include "base/sorted.h"

namespace flowverify::interp {
namespace {

// Agents that have been through a Sync all start with the same event. Leaving out repeats of the first event
// removes most duplicates cheaply, and `join_in_place` removes the rest.
void append_events(std::vector<EventId>& events, const std::vector<EventId>& more) {
  for (const EventId event : more) {
    if (events.empty() || event != events.front()) events.push_back(event);
  }
}

void join_in_place(std::vector<EventId>& events, Recorder& recorder) {
  if (events.size() < 2) return;
  sort_without_repeats(events);
  events = {recorder.join(events)};
}

}  // namespace

void InFlight::add_put_or_signal(EventId event, int32_t peer, int32_t queue) {
  all_.push_back(event);
  unfenced_[peer].push_back(event);
  if (queue != ir::kNone) queued_[{peer, queue}] = {event};
}

EventId InFlight::last_on_queue(int32_t peer, int32_t queue) const {
  const auto last = queued_.find({peer, queue});
  return last == queued_.end() ? ir::kNone : last->second.front();
}

EventId InFlight::fence_before(int32_t peer) const {
  const auto fence = fenced_.find(peer);
  return fence == fenced_.end() ? ir::kNone : fence->second.front();
}

void InFlight::fence(Recorder& recorder) {
  for (const auto& [peer, events] : unfenced_) {
    std::vector<EventId>& fence = fenced_[peer];
    // If the last put or signal follows the earlier fence, the new fence implies that one, which can be
    // dropped. A put or signal that another agent issued may not follow it.
    const auto before_last = recorder.trace().after(events.back());
    if (!fence.empty() && std::ranges::find(before_last, fence.front()) != before_last.end()) fence.clear();
    append_events(fence, events);
    join_in_place(fence, recorder);
  }
  unfenced_.clear();
}

EventId InFlight::quiet(std::vector<EventId> after, Recorder& recorder) {
  after.insert(after.end(), all_.begin(), all_.end());
  *this = {};
  return recorder.join(after);
}

void InFlight::include(const InFlight& other) {
  append_events(all_, other.all_);
  for (const auto& [peer, events] : other.unfenced_) append_events(unfenced_[peer], events);
  for (const auto& [peer, events] : other.fenced_) append_events(fenced_[peer], events);
  for (const auto& [queue, events] : other.queued_) append_events(queued_[queue], events);
}

void InFlight::condense(Recorder& recorder) {
  join_in_place(all_, recorder);
  for (auto& [queue, events] : queued_) join_in_place(events, recorder);
  for (ByPeer* lists : {&unfenced_, &fenced_}) {
    for (auto& [peer, events] : *lists) join_in_place(events, recorder);
  }
}

PartedThreads& Past::part_threads() {
  return parted ? *parted : parted.emplace(PartedThreads{.of_all = after});
}

void Past::meet_threads() {
  if (!parted) return;
  append_events(after, parted->of_all);
  for (const auto& [thread, events] : parted->of_single) append_events(after, events);
  sort_without_repeats(after);
  parted.reset();
}

void Past::include(const Past& other) {
  if (parted || other.parted)
    part_threads().include(other.parted ? *other.parted : PartedThreads{.of_all = other.after});
  append_events(after, other.after);
  in_flight.include(other.in_flight);
  lands_by = std::max(lands_by, other.lands_by);
  tickets_heard = std::max(tickets_heard, other.tickets_heard);
}

void Past::condense(Recorder& recorder) {
  join_in_place(after, recorder);
  in_flight.condense(recorder);
}

}  // namespace flowverify::interp
