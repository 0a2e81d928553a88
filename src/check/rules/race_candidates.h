#pragma once

// Picks the pairs of a cluster's touches that are worth comparing.
//
// Comparing every pair would be quadratic. So the touches are taken in the run's order, and each looks for a
// checkpoint: an earlier node that it follows, and that is known to follow all the touches up to some time.
// Only the touches after that time are candidates for a race with it.

#include "check/order/happens_before.h"
#include "check/rules/touches.h"

namespace flowverify::check {

class RaceJudge {
 public:
  virtual ~RaceJudge() = default;
  // Whether a race between the lines of these two, on their ranks, has been reported already.
  virtual bool is_reported(const Touch& a, const Touch& b) const = 0;
  // Returns whether the two race.
  virtual bool report_if_unordered(const Cluster& cluster, const Touch& earlier, const Touch& later) = 0;
};

// Hands the judge pairs that overlap and conflict. A pair is left out only if it is ordered, or if a race
// between the same lines and ranks has been reported.
void try_race_candidates(const ir::Program& program, Order& order, const Cluster& cluster, RaceJudge& judge);

}  // namespace flowverify::check
