#pragma once

// The edges from releases to the acquires that read them, which make up the strong order.
//
// A read acquires what the release sequence of its version has released: the last store at or before that
// version, and all the changes since. A change releases all before it, or if it is relaxed, all before the
// last memory fences. In the same way a relaxed read acquires only at the next memory fences.

#include <span>
#include <vector>

#include "check/order/fences.h"
#include "check/order/happens_before.h"
#include "check/order/sightings.h"

namespace flowverify::check {

// How many of a counter's changes are behind a finished wait on every schedule.
struct Behind {
  int32_t landed = 0;    // these have all landed, or been overwritten
  int32_t released = 0;  // all that these release has been released, if only by others that overtook them
};
Behind changes_behind(const Order& weak, const Counter& counter, const Use& wait);

// For each of a counter's uses that reads, the version whose releases it is supposed to acquire on every
// schedule. That is true unless it can read a later store which releases less, and `is_settled` tests for
// that.
std::vector<int32_t> versions_acquired(const Order& weak, const Counter& counter);

// Whether the change that follows `version` is a store within an epoch of sets, and not the first of that
// epoch.
bool repeats_a_set(std::span<const Use* const> changes, int32_t version);

// The changes whose releases reach a read of `version`, in rising order. The sets of one epoch may land in
// any order, so unless the history is taken `as_run`, the first is supposed to stand for them all.
std::vector<const Use*> release_sequence(std::span<const Use* const> changes, int32_t version, bool as_run);

// The nodes whose pasts a change releases, and those at which a read acquires.
std::span<const Node> released_by(const Fences& fences, const Use& change, Reach reach);
std::span<const Node> acquired_at(const Fences& fences, const Use& read, Reach reach);

// With `as_run`, each read acquires just what it did in the run.
std::vector<Edge> release_edges(const Order& weak, const Counters& counters, const Sightings& sightings,
                                const Fences& fences, bool as_run);

}  // namespace flowverify::check
