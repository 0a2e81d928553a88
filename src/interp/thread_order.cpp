#include "interp/thread_order.h"

#include <algorithm>

namespace flowverify::interp {
namespace {

int64_t thread_running(const Rank& rank, const ir::Action& action) {
  const ir::Threads threads = ir::threads_of(action);
  return threads == ir::kThreadOfLane ? rank.thread->index : threads;
}

// Whether each thread does its own share of it. Each does the whole of any other statement of every thread.
bool is_shared_out(const ir::Action& action) {
  return std::holds_alternative<ir::Load>(action) || std::holds_alternative<ir::Store>(action) ||
         std::holds_alternative<ir::Compute>(action) || std::holds_alternative<ir::Declare>(action);
}

// Each thread's fence is an event of its own, since it orders only what that thread follows.
void fence_each_thread(Rank& rank, const Work& work, const ir::MemoryFence& fence, PartedThreads& threads) {
  const auto fenced = [&](std::vector<EventId> after) {
    Work own{work.moment, std::move(after)};
    return std::vector{perform(rank, own, fence).value_or(ir::kNone)};
  };
  for (auto& [thread, events] : threads.of_single)
    events = fenced(thread == ir::kSomeThreads ? events : threads.followed_by(thread));
  threads.of_all = fenced(threads.of_all);
}

// Visits the hull of each run of pieces that lie in one memory.
template <class Visit>
void for_each_own_access(std::span<const Located> located, bool writes, const Visit& visit) {
  std::optional<OwnAccess> hull;
  for (const Located& piece : located) {
    const Memory memory{piece.window->id.buffer, piece.window->id.instance, piece.owner};
    if (hull && hull->memory != memory) visit(*std::exchange(hull, std::nullopt));
    if (!hull) hull = OwnAccess{memory, piece.bytes.first, piece.bytes.first, writes};
    hull->first = std::min(hull->first, piece.bytes.first);
    hull->last = std::max(hull->last, last_of(piece.bytes));
  }
  if (hull) visit(*hull);
}

}  // namespace

std::vector<EventId> start_on_threads(Rank& rank, const ir::Action& action) {
  Past& past = *rank.past;
  if (std::holds_alternative<ir::ThreadBarrier>(action)) {
    past.meet_threads();
    return past.after;
  }
  const int64_t thread = thread_running(rank, action);
  const bool parts = thread != ir::kEveryThread || std::holds_alternative<ir::Load>(action) ||
                     std::holds_alternative<ir::Store>(action) || std::holds_alternative<ir::Atomic>(action);
  if (parts) past.part_threads();
  if (!past.parted) return past.after;
  const bool follows_all_work = is_shared_out(action) || std::holds_alternative<ir::MemoryFence>(action);
  return thread == ir::kEveryThread && follows_all_work ? past.after : past.parted->followed_by(thread);
}

void finish_on_threads(Rank& rank, Work& work, const ir::Action& action, EventId event) {
  Past& past = *rank.past;
  const int64_t thread = thread_running(rank, action);
  const EventId of_others = std::exchange(rank.thread->read_by_other_threads, ir::kNone);
  if (past.parted && thread != ir::kEveryThread) return past.parted->went_on(thread, event);
  const auto* fence = std::get_if<ir::MemoryFence>(&action);
  if (!past.parted || is_shared_out(action) || fence != nullptr) {
    past.after = {event};
    if (past.parted && fence != nullptr) fence_each_thread(rank, work, *fence, *past.parted);
    return;
  }
  past.parted->of_all = {event};
  past.after.push_back(event);
  if (of_others != ir::kNone) past.after.push_back(of_others);
}

void follow_own_accesses(Rank& rank, std::span<const Located> located, bool writes,
                         std::vector<EventId>& after) {
  if (!rank.past->parted) return;
  for_each_own_access(located, writes, [&](const OwnAccess& access) {
    rank.past->parted->add_earlier_accesses(access, after);
  });
}

void note_own_accesses(Rank& rank, std::span<const Located> located, bool writes, EventId event) {
  if (!rank.past->parted) return;
  for_each_own_access(located, writes, [&](OwnAccess access) {
    access.event = event;
    rank.past->parted->note(access);
  });
}

}  // namespace flowverify::interp
