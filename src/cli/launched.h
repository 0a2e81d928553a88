#pragma once

// What a process does because mpirun or srun started it.

namespace flowverify::cli {

// Call before MPI_Init. Skips the search for network devices if all ranks are on this host, unless the user
// has chosen a transport.
void tune_transports();

// Call before any thread starts, if the process is to hold several ranks. They take turns on its cores, so a
// heap for each would only keep what one has freed from the next.
void share_heaps_among_ranks();

// mpirun gives each rank a pseudo-terminal, wherever its own output goes. So this turns colour off, unless
// launch_ranks started the rank and has said that the output reaches a terminal.
void keep_colour_for_terminals();

// Call last on every rank, if rank 0 is about to exit with a status other than 0. Open MPI's mpirun then
// sends the ranks SIGCONT and SIGTERM, and after each sleeps for a second or until a rank ends. So one rank
// waits for each.
void shorten_mpirun_pauses(int rank);

}  // namespace flowverify::cli
