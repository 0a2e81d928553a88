#pragma once

#include <memory>

#include "fabric/fabric.h"
#include "fabric/link.h"

namespace flowverify::fabric {

// Runs `body` as each rank that `process` holds, on `cores` threads at a time. For every collective call
// they meet at a hub, and the last to arrive makes the call on the `link` for them all. A job of one process
// needs no link. If a rank throws, the process's others are unwound and the exception is passed on.
void run_ranks(Layout layout, int process, std::unique_ptr<Link> link, int cores, const RankBody& body);

// The link behind a fabric, or null.
const Link* link_of(const Fabric& fabric);

}  // namespace flowverify::fabric
