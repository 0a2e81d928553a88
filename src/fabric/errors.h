#pragma once

// MPI's own handler of errors ends a job with the error's number as its status, and 1 or 3 would read as a
// verdict on the kernel.

#include <mpi.h>

namespace flowverify::fabric {

inline constexpr int kFailureStatus = 2;

// From now on a call that fails prints its cause and ends the whole job with kFailureStatus.
void end_job_on_errors(MPI_Comm comm);
void end_job_on_window_errors(MPI_Win window);

}  // namespace flowverify::fabric
