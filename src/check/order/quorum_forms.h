#pragma once

#include "check/order/happens_before.h"

namespace flowverify::check {

// Whether `order` shows that a quorum has the form that was guessed for it. False may only mean that the
// proof is long, since a weaker form gives the same answers more slowly.
bool has_its_form(const Quorum& quorum, const Chains& chains, Order& order);

}  // namespace flowverify::check
