#pragma once

// The order among the threads of one agent, from when they part until they meet. See ir::ThreadBarrier.
//
// An agent's Past goes on holding what its loads and stores follow. This holds what each single thread
// follows, which is much less, since it knows nothing of the other threads' work.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "interp/trace_names.h"

namespace flowverify::interp {

// Some bytes that an agent has used, from the first to the last.
struct OwnAccess {
  Memory memory;
  int64_t first = 0;
  int64_t last = 0;
  bool writes = false;
  EventId event = ir::kNone;
  bool operator==(const OwnAccess&) const = default;
};

struct PartedThreads {
  std::vector<EventId> of_all;  // what every thread follows
  std::map<int64_t, std::vector<EventId>>
      of_single;                    // what a thread follows besides; ir::kSomeThreads is no one
  std::vector<OwnAccess> accesses;  // the latest, oldest first

  std::vector<EventId> followed_by(int64_t thread) const;
  void went_on(int64_t thread, EventId event);
  void include(const PartedThreads& other);

  // Which thread has which lane is the compiler's choice. So an agent's own accesses of the same bytes are
  // taken in program order, whichever threads make them. The first of these adds the ones that `access`
  // follows.
  void add_earlier_accesses(const OwnAccess& access, std::vector<EventId>& after) const;
  void note(const OwnAccess& access);
};

}  // namespace flowverify::interp
