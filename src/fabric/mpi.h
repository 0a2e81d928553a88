#pragma once

#include <mpi.h>

#include "fabric/fabric.h"

namespace flowverify::fabric {

// Collective over `processes`, which it duplicates, and which must be as many as the layout has. Runs `body`
// as each rank that this process holds. With several, MPI must be initialised for MPI_THREAD_SERIALIZED. An
// exception is passed on without waiting for the other processes.
//
// For tests, FLOWVERIFY_JITTER=N makes each process sleep up to N microseconds, at random, around its
// transfers.
void run_over_mpi(MPI_Comm processes, Layout layout, const RankBody& body);

// The processes of a fabric, or MPI_COMM_NULL if it makes no use of MPI.
MPI_Comm communicator_of(const Fabric& fabric);

}  // namespace flowverify::fabric
