#pragma once

// Picks the pairs of a cluster's touches that are worth comparing. A touch skips all that came before a
// checkpoint which it follows, and that keeps the pairs near linear in number.

#include <functional>

#include "check/rules/races.h"

namespace flowverify::check {

// Calls `races(earlier, later)` for touches that overlap and conflict. A pair is left out only if it is
// ordered, or if a race has been found between the same lines and ranks or close by.
void compare_rivals(const Describer& describer, Order& order, std::span<const Touch> touches,
                    const std::function<bool(const Touch&, const Touch&)>& races);

}  // namespace flowverify::check
