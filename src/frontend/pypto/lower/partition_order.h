#pragma once

#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// Each subgraph becomes a leaf, which starts only when all its inputs are ready. A partition can so put a
// signal behind a wait that it does not depend on, and make the ranks hang. This gives each signal and each
// outcast of a partitioned function the waits that only the partition puts before it, so that the
// hang shows at the stage that made the partition. Most partitions add none, and leave the program as it was.
void add_partition_order(Function& function);

}  // namespace flowverify::pypto
