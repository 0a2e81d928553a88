#include "fabric/errors.h"

#include <array>
#include <cstdio>

namespace flowverify::fabric {
namespace {

template <class Object>
void end_job(Object* /*object*/, int* code, ...) {
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(*code, cause.data(), &length);
  std::fprintf(stderr, "error: MPI failed: %s\n", cause.data());
  MPI_Abort(MPI_COMM_WORLD, kFailureStatus);
}

}  // namespace

void end_job_on_errors(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(end_job<MPI_Comm>, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
}

void end_job_on_window_errors(MPI_Win window) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_create_errhandler(end_job<MPI_Win>, &handler);
  MPI_Win_set_errhandler(window, handler);
  MPI_Errhandler_free(&handler);
}

}  // namespace flowverify::fabric
