#include "interp/threads.h"

#include <algorithm>

#include "base/sorted.h"

namespace flowverify::interp {
namespace {

// An older one is forgotten, which can only lose order.
constexpr size_t kOwnAccessesKept = 160;
constexpr size_t kAddedByLane = 4;

void add_events(std::vector<EventId>& events, std::span<const EventId> more) {
  events.insert(events.end(), more.begin(), more.end());
  sort_without_repeats(events);
}

}  // namespace

std::vector<EventId> PartedThreads::followed_by(int64_t thread) const {
  std::vector<EventId> events = of_all;
  if (const auto own = of_single.find(thread); own != of_single.end() && thread != ir::kSomeThreads)
    add_events(events, own->second);
  return events;
}

void PartedThreads::went_on(int64_t thread, EventId event) {
  std::vector<EventId>& own = of_single[thread];
  if (thread != ir::kSomeThreads) own.clear();
  own.push_back(event);
}

void PartedThreads::include(const PartedThreads& other) {
  add_events(of_all, other.of_all);
  for (const auto& [thread, events] : other.of_single) add_events(of_single[thread], events);
  // The lanes of one statement all start with the same list, and each adds little to it.
  if (accesses.empty()) accesses = other.accesses;
  for (const OwnAccess& access :
       std::span(other.accesses).last(std::min(other.accesses.size(), kAddedByLane))) {
    if (std::ranges::find(accesses, access) == accesses.end()) note(access);
  }
}

void PartedThreads::add_earlier_accesses(const OwnAccess& access, std::vector<EventId>& after) const {
  for (const OwnAccess& earlier : accesses) {
    if ((earlier.writes || access.writes) && earlier.first <= access.last && access.first <= earlier.last &&
        earlier.memory == access.memory && std::ranges::find(after, earlier.event) == after.end())
      after.push_back(earlier.event);
  }
}

void PartedThreads::note(const OwnAccess& access) {
  if (accesses.size() >= kOwnAccessesKept) accesses.erase(accesses.begin());
  accesses.push_back(access);
}

}  // namespace flowverify::interp
