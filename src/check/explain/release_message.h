#pragma once

// The findings about orders and scopes, in words.

#include "check/explain/describer.h"
#include "check/explain/explanation.h"
#include "check/order/orders.h"
#include "check/rules/touches.h"

namespace flowverify::check {

// For a write that comes first on every schedule, but which no release and acquire make visible to `later`.
Explanation explain_unreleased(const Describer& describer, Orders& orders, const trace::Memory& memory,
                               const Touch& write, const Touch& later);

// For a use of device scope that races with another rank's.
Explanation explain_narrow_scope(const Describer& describer, const Counter& counter, const Use& narrow,
                                 const Use& other);

// The same for an atomic update of data. One of the two has device scope.
Explanation explain_narrow_update(const Describer& describer, const trace::Memory& memory,
                                  const Touch& earlier, const Touch& later);

// For an atomic update of data that is not ordered with a use of the same bytes as a word.
Finding explain_mixed_atomics(const Describer& describer, const trace::Memory& memory, const Touch& earlier,
                              const Touch& later);

}  // namespace flowverify::check
