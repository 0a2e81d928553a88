#pragma once

#include <map>
#include <optional>
#include <span>

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/explain/stray_signals.h"
#include "check/explain/unsent_signals.h"
#include "check/order/epochs.h"
#include "check/order/happens_before.h"

namespace flowverify::check {

// A stuck wait, and the likeliest reason for it.
struct Stall {
  const Counter* counter = nullptr;
  const Use* wait = nullptr;
  bool is_a_consequence = false;  // of an ambiguous wait or a missed sync, which are reported instead
  int32_t behind = ir::kNone;     // the stall that holds back the signal that this one needs
  const Use* missed = nullptr;    // a change whose value would have done, but did not last
  const Use* pending = nullptr;   // that signal, if it has an event
  // That signal, if it has no event. If a branch skipped it, no stall holds it back and `behind` is kNone.
  std::optional<UnsentSignal> unsent;
  std::optional<StraySignal> stray;  // a signal that went elsewhere, and may have been meant for it
  bool is_for_stray = false;         // that is the likeliest reason, so there is no other
};

// Whether it is a barrier on no line. A front end has put that after the kernel's end, so a rank that stands
// there has finished.
bool is_after_kernel(const ir::Program& program, ir::StatementId statement);

// For each rank, what it has added to the counter in the run, or how often it has set it.
std::map<int32_t, int64_t> sent_by_rank(const Counter& counter);

// For a stuck run. Follows each stuck wait to the cycle or the missing signal behind it, and adds a cause for
// each of those. A wait that is stuck because it is ambiguous is left to `check_counters`.
void find_deadlocks(const Describer& describer, Order& order, const Counters& counters, bool has_stuck_poll,
                    Causes& causes);

}  // namespace flowverify::check
