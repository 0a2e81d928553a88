// Processes of one host meet at a tally in a shared window, and wait on futexes. They spin a little first
// if there is a core for each that is awake.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <memory>
#include <thread>
#include <vector>

#include "fabric/errors.h"
#include "fabric/fabric.h"
#include "fabric/naps.h"
#include "fabric/rendezvous.h"
#include "fabric/spin.h"

namespace flowverify::fabric {
namespace {

using Futex = std::atomic<uint32_t>;

// std::atomic::wait does not reach other processes, and has no time limit.
void block_while(Futex& word, uint32_t value, std::chrono::nanoseconds at_most) {
  const timespec limit{at_most.count() / std::nano::den, at_most.count() % std::nano::den};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &limit);
}

void unblock(Futex& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

struct Tally {
  Futex turn = 0;            // changes as a meeting ends; those that stay awake wait on it
  std::atomic<int> missing;  // of those that are awake
  std::atomic<int> asleep = 0;
  std::atomic<int> callees = 0;
  std::atomic<uint32_t> flags = 0;
  Rendezvous::Meeting last;
};

// The tally is followed by one for each process.
struct Seat {
  Futex is_asleep = 0;
  std::atomic<bool> is_called = false;
  int callee = 0;  // the seats' first few list the processes that are called
};

class SharedRendezvous final : public Rendezvous {
 public:
  SharedRendezvous(MPI_Comm comm, MPI_Win window, int process, int processes)
      : comm_(comm), window_(window), process_(process) {
    end_job_on_window_errors(window_);
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_shared_query(window_, 0, &size, &unit, &tally_);
    seats_ = {reinterpret_cast<Seat*>(tally_ + 1), static_cast<size_t>(processes)};
    if (process_ == 0) {
      new (tally_) Tally{.missing = processes};
      std::uninitialized_default_construct(seats_.begin(), seats_.end());
    }
    MPI_Barrier(comm_);
  }

  void close() override { MPI_Win_free(&window_); }

  Meeting meet(uint32_t flags, std::span<const int> callees, bool sleeps) override {
    const uint32_t turn = tally_->turn;
    for (const int callee : callees) {
      if (!seats_[callee].is_called.exchange(true)) seats_[tally_->callees++].callee = callee;
    }
    if (sleeps) {
      seats_[process_].is_asleep = 1;
      ++tally_->asleep;
    }
    tally_->flags |= flags;
    if (--tally_->missing == 0) end_meeting();
    if (sleeps) {
      wait_while(seats_[process_].is_asleep, 1);
    } else {
      if (processes() - tally_->asleep <= cores_) spin_until([&] { return tally_->turn != turn; });
      wait_while(tally_->turn, turn);
    }
    return tally_->last;
  }

 private:
  int processes() const { return static_cast<int>(seats_.size()); }

  // The next meeting waits for those that are woken here, so it cannot end before this does.
  void end_meeting() {
    tally_->last = {tally_->flags.exchange(0), tally_->last.number + 1};
    const bool wakes_all = tally_->last.flags != kBusy && tally_->asleep > 0;
    std::vector<int> woken;
    for (const Seat& entry : seats_.first(tally_->callees.exchange(0))) {
      seats_[entry.callee].is_called = false;
      if (!wakes_all && seats_[entry.callee].is_asleep != 0) woken.push_back(entry.callee);
    }
    for (int process = 0; wakes_all && process < processes(); ++process) {
      if (seats_[process].is_asleep != 0) woken.push_back(process);
    }
    tally_->missing = processes() - (tally_->asleep -= static_cast<int>(woken.size()));
    ++tally_->turn;
    unblock(tally_->turn);
    for (const int process : woken) {
      seats_[process].is_asleep = 0;
      unblock(seats_[process].is_asleep);
    }
  }

  // Open MPI may yield the core in any call that looks for messages, so this makes one only after a while.
  void wait_while(Futex& word, uint32_t value) {
    constexpr std::chrono::milliseconds kFirstNap{10};
    for (const auto start = std::chrono::steady_clock::now(); word == value;) {
      block_while(word, value, kFirstNap + 8 * next_nap(start, processes()));
      int found = 0;
      if (word == value) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &found, MPI_STATUS_IGNORE);
    }
  }

  MPI_Comm comm_;
  MPI_Win window_;
  int process_;
  int cores_ = static_cast<int>(std::thread::hardware_concurrency());
  Tally* tally_ = nullptr;
  std::span<Seat> seats_;
};

}  // namespace

std::unique_ptr<Rendezvous> meet_in_shared_memory(MPI_Comm comm) {
  int process = 0;
  int processes = 0;
  MPI_Comm_rank(comm, &process);
  MPI_Comm_size(comm, &processes);
  const auto bytes = static_cast<MPI_Aint>(process == 0 ? sizeof(Tally) + processes * sizeof(Seat) : 0);

  // Settings for several hosts, such as `--mca osc pt2pt`, can rule shared windows out on one host too.
  void* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int status = MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, comm, &memory, &window);
  end_job_on_errors(comm);
  if (status != MPI_SUCCESS) return nullptr;
  return std::make_unique<SharedRendezvous>(comm, window, process, processes);
}

}  // namespace flowverify::fabric
