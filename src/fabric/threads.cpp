#include "fabric/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "fabric/spin.h"

namespace flowverify::fabric {
namespace {

// As much as a process's first thread usually has. The default is 2 MiB under `ulimit -s unlimited`, which
// is common on clusters.
constexpr size_t kStackBytes = size_t{8} << 20;

// Unwinds the threads that wait for one that threw.
struct Abandoned {};

// The lock is only ever held for a moment.
void take(Threads::Lock& lock) {
  if (!lock.try_lock() && !spin_until([&] { return lock.try_lock(); })) lock.lock();
}

}  // namespace

int cores_for_one_of(int processes) {
  const int of_host = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  cpu_set_t set;
  const int allowed = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : of_host;
  return std::min(2 * ((of_host + processes - 1) / processes), allowed);
}

struct Threads::Start {
  Threads* threads;
  int number;
  const std::function<void(int)>* body;
  pthread_t handle{};

  int launch() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    const auto enter = [](void* argument) -> void* {
      const Start& start = *static_cast<Start*>(argument);
      start.threads->run_one(start.number, *start.body);
      return nullptr;
    };
    const int error = pthread_create(&handle, &attributes, enter, this);
    pthread_attr_destroy(&attributes);
    return error;
  }
};

void Threads::run(const std::function<void(int)>& body) {
  const int count = static_cast<int>(threads_.size());
  std::deque<Start> others;
  try {
    for (int thread = 1; thread < count; ++thread) {
      const int error = others.emplace_back(Start{this, thread, &body}).launch();
      if (error == 0) continue;
      others.pop_back();
      refuse("cannot start a thread for each of {} ranks in one process: {}", count, std::strerror(error));
    }
    const Lock held = lock();
    for (int thread = 0; thread < count; ++thread) resume(thread);
  } catch (...) {
    fail();
  }
  run_one(0, body);
  for (const Start& other : others) pthread_join(other.handle, nullptr);
  if (failure_) std::rethrow_exception(failure_);
}

Threads::Lock Threads::lock() {
  Lock lock(mutex_, std::defer_lock);
  take(lock);
  return lock;
}

void Threads::pause(int thread, Lock& lock) {
  threads_[thread].has_core = false;
  const bool spins = ready_.empty() && free_cores_ + 1 < cores_;
  release_core(lock);
  await_core(thread, lock, spins);
}

void Threads::resume(int thread) {
  if (free_cores_ == 0) return ready_.push_back(thread);
  --free_cores_;
  threads_[thread].has_core = true;
  sem_post(&threads_[thread].called);
}

void Threads::run_one(int thread, const std::function<void(int)>& body) {
  try {
    Lock held(mutex_, std::defer_lock);
    await_core(thread, held, false);
    held.unlock();
    body(thread);
    held.lock();
    release_core(held);
  } catch (...) {
    fail();
  }
}

// Takes the lock. It `spins` at first if it leaves its core idle while another thread runs.
void Threads::await_core(int thread, Lock& lock, bool spins) {
  Thread& own = threads_[thread];
  const bool is_called = spins && spin_until([&] { return sem_trywait(&own.called) == 0; });
  while (!is_called && sem_wait(&own.called) != 0) continue;
  take(lock);
  if (own.has_core) return;
  sem_post(&own.called);  // so that it is never left waiting as it unwinds
  throw Abandoned{};
}

// Gives the lock up first, since the next thread wants it at once.
void Threads::release_core(Lock& lock) {
  if (ready_.empty()) {
    ++free_cores_;
    return lock.unlock();
  }
  Thread& next = threads_[ready_.front()];
  ready_.pop_front();
  next.has_core = true;
  lock.unlock();
  sem_post(&next.called);
}

void Threads::fail() {
  const Lock held = lock();
  if (failure_) return;
  failure_ = std::current_exception();
  for (Thread& thread : threads_) sem_post(&thread.called);
}

}  // namespace flowverify::fabric
