#include "cli/launched.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "cli/process.h"
#include "cli/role.h"
#include "fabric/threads.h"
#include "results/writer.h"

namespace flowverify::cli {

void tune_transports() {
  results::prefer_romio();
  const std::string size = environment("OMPI_COMM_WORLD_SIZE");
  if (size.empty() || size != environment("OMPI_COMM_WORLD_LOCAL_SIZE")) return;
  setenv("OMPI_MCA_pml", "ob1", 0);
  // Each process would read every PCI device, which takes as long as all the rest of its start.
  if (environment("OMPI_MCA_pml") == "ob1") setenv("HWLOC_COMPONENTS", "-pci,-linuxio", 0);
  // Where there is no network for UCX, Open MPI 5 prints an error for each window that it tries UCX for.
  setenv("OMPI_MCA_osc", "^ucx", 0);
}

void share_heaps_among_ranks() {
  const int neighbours = std::max(std::atoi(environment("OMPI_COMM_WORLD_LOCAL_SIZE").c_str()), 1);
  mallopt(M_ARENA_MAX, fabric::cores_for_one_of(neighbours));
}

void keep_colour_for_terminals() {
  if (environment(kTerminalVariable).empty()) setenv("NO_COLOR", "1", 1);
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
