#pragma once

// Picks the pairs of a cluster's touches that are worth comparing.
//
// Comparing every pair would be quadratic. So the touches are taken in the run's order, and each looks for a
// checkpoint: an earlier node that it follows, and that is known to follow all the touches up to some time.
// Only the touches after that time are candidates for a race with it, and touch_index.h finds those.

#include "check/order/happens_before.h"
#include "check/rules/touches.h"

namespace flowverify::check {

// The answers of the const members may depend only on the lines, ranks and modes of the touches. What
// needs no look once must never need one again.
class RaceJudge {
 public:
  virtual ~RaceJudge() = default;
  // Whether these two need no look, since a race between their lines and ranks has been reported already or
  // is none.
  virtual bool is_excused(const Touch& a, const Touch& b) const = 0;
  // Which of the touches in the mode `earlier` need a look from `later`. A line that has raced with many
  // others looks only for those that are not yet at fault.
  enum class Looks : uint8_t { kAtAll, kAtBlameless, kAtNone };
  virtual Looks looks(const Cluster& cluster, const Touch& later, trace::Access::Mode earlier) const = 0;
  virtual bool is_at_fault(const Cluster& cluster, const Touch& touch) const = 0;
  // Returns whether the two race. If they do, they are excused from then on.
  virtual bool report_if_unordered(const Cluster& cluster, const Touch& earlier, const Touch& later) = 0;
};

// Hands the judge pairs that overlap and conflict. A pair is left out only if it is ordered, or needs no
// look. The pairs that race come in an order that depends on nothing but the touches.
void try_race_candidates(const ir::Program& program, Order& order, const Cluster& cluster, RaceJudge& judge);

}  // namespace flowverify::check
