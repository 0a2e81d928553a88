#pragma once

#include "check/explain/describer.h"
#include "check/order/happens_before.h"
#include "check/rules/touches.h"

namespace flowverify::check {

// The two that race are among the cluster's own touches.
Finding explain_race(const Describer& describer, Order& order, const Cluster& cluster, const Touch& earlier,
                     const Touch& later);

}  // namespace flowverify::check
