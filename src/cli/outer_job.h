#pragma once

namespace flowverify::cli {

// Removes what any launcher told this process or its ancestors, so that a new mpirun starts afresh. The
// user's tuning of MPI stays, and so does a Slurm allocation in which nothing has been launched.
void forget_outer_job();

}  // namespace flowverify::cli
