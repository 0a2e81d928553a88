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
  // Whether these two need no look, since a race between their lines and ranks has been reported already or
  // is none. The answer may depend only on their lines, ranks and modes.
  virtual bool is_excused(const Touch& a, const Touch& b) const = 0;
  // Returns whether the two race.
  virtual bool report_if_unordered(const Cluster& cluster, const Touch& earlier, const Touch& later) = 0;
};

// Hands the judge pairs that overlap and conflict. A pair is left out only if it is ordered, or excused.
void try_race_candidates(const ir::Program& program, Order& order, const Cluster& cluster, RaceJudge& judge);

}  // namespace flowverify::check
