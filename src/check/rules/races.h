#pragma once

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/happens_before.h"

namespace flowverify::check {

// Adds a cause for each pair of source lines with accesses that overlap, conflict, and are not ordered.
void find_races(const Describer& describer, Order& order, Share share, Causes& causes);

}  // namespace flowverify::check
