#pragma once

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/epochs.h"

namespace flowverify::check {

// For a run that finished: warns if the counter ends with signals that nothing has asked for or will.
void report_leftover(const Describer& describer, const Counter& counter, Causes& causes);

}  // namespace flowverify::check
