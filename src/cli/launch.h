#pragma once

// Starts the ranks when no launcher has.

#include <span>
#include <string>

#include "cli/arguments.h"

namespace flowverify::cli {

// Runs this program again under mpirun, and gives the exit status. A signal to this process ends the job.
int launch_ranks(int ranks, std::span<char* const> arguments);

// mpirun gives its ranks none of the descriptors that a shell opened for this program. For a path such as
// /dev/fd/63, this gives one that reaches launch_ranks' descriptor. Any other path stays as it is.
std::string through_launcher(const std::string& path);

// The status for a rank to exit with. Under launch_ranks it is handed over directly and this gives 0, since
// mpirun answers any other status with a page of text and a pause of two seconds.
int hand_over(Status status);

}  // namespace flowverify::cli
