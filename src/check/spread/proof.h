#pragma once

// What a share does with slices that lack the other shares' counters. They have less order than the run, so
// they can prove that there is nothing to report, but not that there is something.

#include <vector>

#include "check/spread/sliced_run.h"

namespace flowverify::check {

struct Linked {
  // For each share, the gates of this one's counters that must wait for that share's signals.
  std::vector<Link> links;
  bool may_gain = false;    // with more links from the others, it might find more
  bool is_relaxed = false;  // one of its counters has a relaxed use, so links give only the weak order
};

// `run` was cut for Purpose::kLinks.
Linked find_links(const ir::Program& program, const SlicedRun& run, Shares shares, int32_t share);

// Whether the share's memory and counters have no finding and no choice. That holds only if the same is
// proved for all shares. `run` was cut for Purpose::kProof, and `has_two_orders` is about the whole run.
bool is_proved(const ir::Program& program, const SlicedRun& run, Share share, bool has_two_orders);

}  // namespace flowverify::check
