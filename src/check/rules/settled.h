#pragma once

// Tests what the analysis supposes of a counter: that on every schedule it goes through the run's epochs, and
// that each read then leaves its agent and the counter as it did in the run. Such a counter is settled, and
// one run stands for all its schedules. Any other is contended. So a wrong "no" only costs more runs.

#include "check/order/orders.h"

namespace flowverify::check {

// The counters that are neither settled nor contended yet. One whose strict uses clash is not among them,
// since that is a fault.
CounterSet unsettled_counters(Orders& orders);

}  // namespace flowverify::check
