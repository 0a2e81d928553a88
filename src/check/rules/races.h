#pragma once

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/orders.h"

namespace flowverify::check {

// Adds a cause for each pair of source lines with accesses that overlap, conflict, and are not ordered.
// It is a race, or for a poll and a write an ambiguous wait. Many races on one buffer are one cause
// (race_groups.h).
// Returns whether it has also found an atomic update of data that meets a use of the same word.
bool find_races(const Describer& describer, Orders& orders, Share share, Causes& causes);

}  // namespace flowverify::check
