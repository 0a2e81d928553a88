#include "fabric/rendezvous.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <new>
#include <thread>

#include "fabric/errors.h"

namespace flowverify::fabric {

struct Rendezvous::Tally {
  std::atomic<uint32_t> meetings = 0;  // held so far; the word that ranks sleep on
  std::atomic<int> arrived = 0;
  std::atomic<uint64_t> bits = 0;
  std::atomic<uint64_t> agreed = 0;  // at the last meeting
};

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

// A small share of the time waited so far. The bound grows with the job, so that all its waiting ranks
// together wake at a bounded rate.
Clock::duration next_nap(Clock::time_point start, int ranks) {
  return std::min<Clock::duration>((Clock::now() - start) / 16, microseconds(200) * ranks);
}

// std::atomic::wait does not reach other processes, and has no time limit.
void sleep_while(std::atomic<uint32_t>& word, uint32_t value, std::chrono::nanoseconds at_most) {
  const timespec limit{at_most.count() / std::nano::den, at_most.count() % std::nano::den};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &limit);
}

void wake_all(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

bool is_one_host(MPI_Comm comm, int ranks) {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int here = 0;
  MPI_Comm_size(host, &here);
  MPI_Comm_free(&host);
  return here == ranks;
}

}  // namespace

Rendezvous::Rendezvous(MPI_Comm comm) : comm_(comm) {
  int rank = 0;
  MPI_Comm_rank(comm_, &rank);
  MPI_Comm_size(comm_, &ranks_);
  if (ranks_ == 1 || !is_one_host(comm_, ranks_)) return;

  // Settings for several hosts, such as `--mca osc pt2pt`, can rule shared windows out on one host too.
  void* memory = nullptr;
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  const int status =
      MPI_Win_allocate_shared(rank == 0 ? sizeof(Tally) : 0, 1, MPI_INFO_NULL, comm_, &memory, &window_);
  end_job_on_errors(comm_);
  if (status != MPI_SUCCESS) return;
  end_job_on_window_errors(window_);

  MPI_Aint size = 0;
  int unit = 0;
  MPI_Win_shared_query(window_, 0, &size, &unit, &memory);
  tally_ = rank == 0 ? new (memory) Tally : static_cast<Tally*>(memory);
  MPI_Barrier(comm_);
}

void Rendezvous::close() {
  if (tally_ != nullptr) MPI_Win_free(&window_);
}

uint64_t Rendezvous::agree_on_host(uint64_t bits) {
  const uint32_t held = tally_->meetings;
  tally_->bits |= bits;
  if (++tally_->arrived == ranks_) {
    tally_->agreed = tally_->bits.exchange(0);
    tally_->arrived = 0;
    ++tally_->meetings;
    wake_all(tally_->meetings);
  }
  for (const auto start = Clock::now(); tally_->meetings == held;) {
    sleep_while(tally_->meetings, held, microseconds(250) * ranks_ + 8 * next_nap(start, ranks_));
    int found = 0;
    if (tally_->meetings == held) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &found, MPI_STATUS_IGNORE);
  }
  return tally_->agreed;
}

uint64_t Rendezvous::agree_across_hosts(uint64_t bits) {
  uint64_t all = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&bits, &all, 1, MPI_UINT64_T, MPI_BOR, comm_, &request);
  const auto start = Clock::now();
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0) {
    // The system cannot sleep for less than about 50 microseconds, which is several trips over a fast
    // network.
    if (Clock::now() - start > microseconds(100)) std::this_thread::sleep_for(next_nap(start, ranks_));
  }
  return all;
}

}  // namespace flowverify::fabric
