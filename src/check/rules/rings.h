#pragma once

// Where each rank cuts its windows from a ring of its own, a rank reaches a peer's window at the offset that
// it has for its own. So the ranks of a part must cut the same windows in the same order.

#include "check/causes.h"
#include "check/explain/describer.h"

namespace flowverify::check {

// Looks only at windows that have ir::Buffer::ring_bytes. A rank that takes nothing from a ring is left out.
void check_rings(const Describer& describer, Causes& causes);

}  // namespace flowverify::check
