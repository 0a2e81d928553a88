#pragma once

// The findings about polls, in words.

#include "check/explain/describer.h"
#include "check/explain/explanation.h"
#include "check/order/sightings.h"
#include "check/rules/touches.h"

namespace flowverify::check {

Explanation explain_old_value(const Describer& describer, const WindowAccess& poll,
                              const trace::Sighting& old);
Finding explain_stuck_poll(const Describer& describer, const WindowAccess& poll,
                           const trace::Sighting& unmet);
// For a write that can land before the poll has read what was there.
Explanation explain_replaced_value(const Describer& describer, const trace::Memory& window, const Touch& poll,
                                   const Touch& write);

}  // namespace flowverify::check
