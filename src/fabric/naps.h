#pragma once

// MPI's own waits spin or yield. That starves the working processes when there are more of them than cores,
// and loses a time slice at each turn on a busy machine. So a wait that may be long takes naps.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>

namespace flowverify::fabric {

// A small share of the time waited so far. The bound grows with the job, so that all its waiting processes
// together wake at a bounded rate.
inline std::chrono::nanoseconds next_nap(std::chrono::steady_clock::time_point start, int processes) {
  return std::min<std::chrono::nanoseconds>((std::chrono::steady_clock::now() - start) / 16,
                                            std::chrono::microseconds(200) * processes);
}

template <class Test>
void nap_until(int processes, const Test& is_done) {
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    // The system cannot sleep for less than about 50 microseconds, which is several trips over a fast
    // network.
    if (std::chrono::steady_clock::now() - start > std::chrono::microseconds(100))
      std::this_thread::sleep_for(next_nap(start, processes));
  }
}

inline void nap_until_done(std::span<MPI_Request> requests, int processes) {
  nap_until(processes, [&] {
    int done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  });
}

}  // namespace flowverify::fabric
