#pragma once

// Finds the signals of a stuck run that went to a counter which has no use for them. Such a signal is only a
// suspect for a message, and never decides a verdict.

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "check/explain/describer.h"
#include "check/explain/outline.h"
#include "check/order/epochs.h"

namespace flowverify::check {

struct StraySignal {
  const Counter* counter = nullptr;  // where it went
  const Use* signal = nullptr;
  std::vector<int32_t> senders;  // the ranks whose signals to that counter are as suspect, with its own
  int64_t level = 0;             // of that counter, by the end of the stuck wait's launch
  int64_t asked = 0;             // the most that a wait asks of that counter, or 0 if none does
  // False if code that has not run has a wait whose counter or value only a run could tell, or if a later
  // launch may use up the surplus.
  bool is_sure = true;
  bool is_asked_later = false;  // a later launch may wait for `level` on that very counter
  bool has_rival = false;       // another signal is as likely to be the one that went astray
  bool other_array = false;     // these three say how that counter differs from the stuck wait's
  bool other_index = false;
  bool other_rank = false;

  int differences() const { return int{other_array} + int{other_index} + int{other_rank}; }
};

class StraySignals {
 public:
  StraySignals(const Describer& describer, const Counters& counters);

  // The signal that was most likely meant for a stuck wait on `counter`.
  std::optional<StraySignal> meant_for(const Counter& counter, const Use& wait);

 private:
  class Search;
  // A family of buffers, an owner and an index. Each is kNone where it could be any.
  using Target = std::tuple<int64_t, int64_t, int64_t>;
  // The most that the program's waits ask of each target. It is INT64_MAX if only a run could tell.
  using Demands = std::map<Target, int64_t>;

  const std::vector<StraySignal>& surpluses_of(int64_t launch);
  std::optional<StraySignal> surplus_of(const Counter& counter, int64_t launch, const Demands& demands,
                                        const Demands& later) const;
  bool may_be_spare(const Use& signal, const Counter& astray, const Counter& counter) const;
  void choose_signal(StraySignal& stray, const Counter& counter, const Use& wait) const;

  const Describer& describer_;
  const Counters& counters_;
  Outline outline_;
  std::vector<ir::BufferId> families_;                     // by buffer
  std::set<ir::BufferId> remote_;                          // the arrays in which some rank signals another
  std::map<int64_t, std::vector<StraySignal>> surpluses_;  // by launch, with no `signal` yet
};

}  // namespace flowverify::check
