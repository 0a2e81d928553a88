#pragma once

// Whether a launcher started this process as one of its ranks. Its variables alone cannot say, since every
// descendant of a rank inherits them: a shell under srun, or what a launched Python program runs.

#include <cstdint>

namespace flowverify::cli {

// Holds "host:process" of the launch_ranks that started this rank, if one did.
inline constexpr const char* kLauncherVariable = "FLOWVERIFY_LAUNCHER";

// Set to 1 by launch_ranks if its standard output is a terminal.
inline constexpr const char* kTerminalVariable = "FLOWVERIFY_ON_TERMINAL";

// Overrides the guess at whether the parent process merely wraps this rank. A user sets it to 1 for a wrapper
// that is not recognised, and a program that is not a wrapper sets it to 0.
inline constexpr const char* kIsRankVariable = "FLOWVERIFY_IS_RANK";

struct Role {
  enum class Kind : uint8_t {
    kAlone,
    kChildOfRank,     // a program that is a rank runs this one, which takes no part in that job
    kRank,            // of an MPI job
    kTaskWithoutMpi,  // one of several that srun started with no way to reach each other
  };
  Kind kind = Kind::kAlone;
  int rank = 0;   // 0 unless it is a rank or a task
  int ranks = 0;  // 0 if the launcher does not say
};

// Ask before MPI_Init, which may set the same variables.
Role find_role();

}  // namespace flowverify::cli
