#include "cli/exit_status.h"

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace flowverify::cli {
namespace {

constexpr int kNoVerdict = static_cast<int>(Status::kBadInput);

bool is_guarded = false;  // a handler at exit can be given nothing but globals

}  // namespace

int guard_exit_status(const std::function<int()>& body) {
  is_guarded = true;
  std::atexit([] {
    if (is_guarded) std::_Exit(kNoVerdict);
  });
  const int status = body();
  is_guarded = false;
  return status;
}

void print_error(std::string_view message) {
  std::fprintf(stderr, "error: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace flowverify::cli

// The dynamic linker prefers the functions below to the libraries' own.

// Open MPI calls this when MPI_Init fails before it has reached the launcher.
extern "C" void _exit(int status) {
  std::_Exit(flowverify::cli::is_guarded && status != 0 ? flowverify::cli::kNoVerdict : status);
}

// Open MPI calls this when MPI_Init fails later, and the launcher exits with the status that it is given.
extern "C" int PMIx_Abort(int /*status*/, const char* message, void* processes, size_t count) {
  void* library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD);
  const auto abort_job = reinterpret_cast<decltype(&PMIx_Abort)>(dlsym(library, "PMIx_Abort"));
  if (library == nullptr || abort_job == nullptr) std::_Exit(flowverify::cli::kNoVerdict);
  return abort_job(flowverify::cli::kNoVerdict, message, processes, count);
}

// ROMIO calls this when a lock on the results file fails.
extern "C" int PMPI_Abort(MPI_Comm comm, int /*errorcode*/) {
  const auto abort_job = reinterpret_cast<decltype(&PMPI_Abort)>(dlsym(RTLD_NEXT, "PMPI_Abort"));
  return abort_job(comm, flowverify::cli::kNoVerdict);
}
