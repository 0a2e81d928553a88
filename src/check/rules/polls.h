#pragma once

// The rules for data that is its own flag.

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/orders.h"
#include "check/rules/touches.h"

namespace flowverify::check {

// Finds the polls that can finish on an old value, and those that are stuck. Returns whether any is stuck.
bool check_polls(const Describer& describer, Orders& orders, Causes& causes);

// Whether polls order two accesses of `memory`. That is so if they have seen what the earlier one wrote in
// all the elements that the two share. It is also so if the earlier one reads the source of a write which
// they have seen all of.
bool is_ordered_by_polls(const Describer& describer, Orders& orders, const trace::Memory& memory,
                         const Touch& earlier, const Touch& later);

// Whether the write had landed when the poll finished in the run.
bool landed_before(const EventGraph& graph, const Touch& write, const Touch& poll);

}  // namespace flowverify::check
