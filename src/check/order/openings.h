#pragma once

#include <span>

#include "check/order/epochs.h"

namespace flowverify::check {

// Fills in `opening` and `need` for a finished wait. The last of `epochs` is the one in which it finished, as
// far as it had got by then. For a counter that is not plain this is a guess, which `is_settled` then tests.
void find_opening(const EventGraph& graph, std::span<const Epoch> epochs, bool counter_is_plain, Use& wait);

}  // namespace flowverify::check
