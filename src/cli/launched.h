#pragma once

// What a process does because mpirun or srun started it.

namespace flowverify::cli {

// Call before MPI_Init. Skips the search for network devices if all ranks are on this host, unless the user
// has chosen a transport.
void tune_transports();

// Turns colour off if only mpirun's pseudo-terminal would see it.
void keep_colour_for_terminals();

// Call last on every rank, if rank 0 is about to exit with a status other than 0. Open MPI's mpirun then
// sends the ranks SIGCONT and SIGTERM, and after each sleeps for a second or until a rank ends. So one rank
// waits for each.
void shorten_mpirun_pauses(int rank);

}  // namespace flowverify::cli
