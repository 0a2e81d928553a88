#pragma once

#include "check/causes.h"
#include "check/choices.h"
#include "check/explain/describer.h"
#include "check/order/orders.h"

namespace flowverify::check {

// Lists the run's decisions and their alternatives. An alternative that shows two strict uses to clash is a
// fault, and goes to `causes`.
Choices find_choices(const Describer& describer, Orders& orders, Causes& causes);

}  // namespace flowverify::check
