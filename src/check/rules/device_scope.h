#pragma once

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/orders.h"

namespace flowverify::check {

// An operation of device scope is atomic only among the agents of its own rank. So it races with another
// rank's use of the same counter, if one of the two changes it and they are not ordered.
void check_scopes(const Describer& describer, Orders& orders, Share share, Causes& causes);

}  // namespace flowverify::check
