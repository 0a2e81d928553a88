#pragma once

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/epochs.h"
#include "check/order/happens_before.h"

namespace flowverify::check {

// Finds ambiguous waits, leftover signals and counters outside the model.
void check_counters(const Describer& describer, Order& order, const Counters& counters, Share share,
                    Causes& causes);

}  // namespace flowverify::check
