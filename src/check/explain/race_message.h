#pragma once

#include "check/explain/describer.h"
#include "check/explain/explanation.h"
#include "check/order/happens_before.h"
#include "check/rules/touches.h"

namespace flowverify::check {

// `earlier` and `later` must refer to elements of `cluster.touches`, not to copies.
Explanation explain_race(const Describer& describer, Order& order, const Cluster& cluster,
                         const Touch& earlier, const Touch& later);

}  // namespace flowverify::check
