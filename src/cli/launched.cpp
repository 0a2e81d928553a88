#include "cli/launched.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "cli/process.h"
#include "cli/role.h"
#include "results/writer.h"

namespace flowverify::cli {
namespace {

// Where the launcher prints: the output of the nearest ancestor that does not share this process's.
std::string launcher_output() {
  pid_t process = getpid();
  const std::string own = output_of(process);
  while (process > 0 && output_of(process) == own) process = parent_of(process);
  return output_of(process);
}

}  // namespace

void tune_transports() {
  results::prefer_romio();
  const std::string size = environment("OMPI_COMM_WORLD_SIZE");
  if (!size.empty() && size == environment("OMPI_COMM_WORLD_LOCAL_SIZE")) setenv("OMPI_MCA_pml", "ob1", 0);
}

void keep_colour_for_terminals() {
  const std::string output = launcher_output();
  if (!output.starts_with("/dev/pts/") && !output.starts_with("/dev/tty")) setenv("NO_COLOR", "1", 1);
}

void shorten_mpirun_pauses(int rank) {
  if (rank < 1 || rank > 2 || environment("OMPI_COMM_WORLD_RANK").empty() ||
      !environment(kLauncherVariable).empty())
    return;
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, rank == 1 ? SIGCONT : SIGTERM);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  constexpr timespec kLongestWait{.tv_sec = 0, .tv_nsec = 300'000'000};
  constexpr useconds_t kUntilItSleeps = 5'000;
  if (sigtimedwait(&awaited, nullptr, &kLongestWait) > 0) usleep(kUntilItSleeps);
}

}  // namespace flowverify::cli
