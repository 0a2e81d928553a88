#pragma once

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/epochs.h"
#include "check/order/happens_before.h"
#include "check/rules/clashes.h"

namespace flowverify::check {

// Finds the ambiguous waits of the plain counters that are not contended, and leftover signals.
void check_counters(const Describer& describer, Order& order, const Counters& counters, Share share,
                    Causes& causes);

void report_clash(const Describer& describer, const Counter& counter, const Clash& clash, Causes& causes);

}  // namespace flowverify::check
