#pragma once

// Picks the pairs of a cluster's touches that are worth comparing.
//
// Comparing every pair would be quadratic. So the touches are taken in the run's order, and each looks for a
// checkpoint: an earlier node that it follows, and that is known to follow all the touches up to some time.
// Only the touches after that time are candidates for a race with it, and touch_index.h finds those.

#include "check/order/happens_before.h"
#include "check/rules/touches.h"

namespace flowverify::check {

// The answers of the const members may depend only on the lines, ranks and modes of the touches, and once
// true they must stay so.
class RaceJudge {
 public:
  virtual ~RaceJudge() = default;
  // Whether these two need no look, since a race between their lines and ranks has been reported already or
  // is none.
  virtual bool is_excused(const Touch& a, const Touch& b) const = 0;
  // Whether the line of `later` has raced with so many others that, of the touches in the given mode, only
  // those that have not yet raced need a look.
  virtual bool has_raced_widely(const Cluster& cluster, const Touch& later,
                                trace::Access::Mode earlier) const = 0;
  virtual bool has_raced(const Cluster& cluster, const Touch& touch) const = 0;
  // Returns whether the two race. If they do, they are excused from then on.
  virtual bool report_if_unordered(const Cluster& cluster, const Touch& earlier, const Touch& later) = 0;
};

// Hands the judge pairs that overlap and conflict. A pair is left out only if it is ordered, or needs no
// look. The pairs that race come in an order that depends on nothing but the touches.
void try_race_candidates(const ir::Program& program, Order& order, const Cluster& cluster, RaceJudge& judge);

}  // namespace flowverify::check
