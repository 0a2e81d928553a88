#pragma once

// The rules for data that is its own flag.

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/orders.h"
#include "check/rules/touches.h"

namespace flowverify::check {

// Finds the polls that can finish on an old value, and those that are stuck. Returns whether any is stuck.
bool check_polls(const Describer& describer, Orders& orders, Causes& causes);

// Whether polls before `later` have seen `write` in all the elements that the two share. With `or_replaced`
// they may have seen later writes of those elements instead, which takes longer to find out.
bool is_seen_by_polls(const Describer& describer, Orders& orders, const trace::Memory& window,
                      const Touch& write, const Touch& later, bool or_replaced);

// Whether `read` is of the source of a write, all of which polls have seen before `later`.
bool is_source_freed_by_polls(const Describer& describer, Orders& orders, Node read, Node later);

// Whether the write had landed when the poll finished in the run.
bool landed_before(const EventGraph& graph, const Touch& write, const Touch& poll);

}  // namespace flowverify::check
