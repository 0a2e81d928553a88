#pragma once

namespace flowverify::cli {

// Sends the log to standard error. Call it before any rank starts.
void start_log(int verbosity);

// Names the rank in the lines that this thread logs. Until then they are rank 0's.
void log_as_rank(int rank);

}  // namespace flowverify::cli
