#pragma once

#include <semaphore.h>

#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace flowverify::fabric {

// The cores that this process should use, if so many processes of its job are on its host. It is twice its
// share, since the ranks of one process often have a round's work to themselves.
int cores_for_one_of(int processes);

// The threads of the ranks that one process holds. Only as many run at once as there are `cores`, and each
// runs until it waits for the others. So hundreds of ranks do not evict each other from the caches, nor hold
// the temporaries of their work all at the same time.
class Threads {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Threads(int count, int cores) : threads_(count), cores_(cores), free_cores_(cores) {}

  // Calls `body` with each number below the count, and with 0 on this thread. If one throws, every `pause`
  // from then on unwinds its thread, and the first exception is passed on.
  void run(const std::function<void(int)>& body);

  // Guards the calls below, and whatever else the threads share.
  Lock lock();
  // Gives the core up until another thread resumes this one.
  void pause(int thread, Lock& lock);
  // Lets a paused thread go on as soon as a core is free.
  void resume(int thread);

 private:
  struct Thread {
    Thread() { sem_init(&called, 0, 0); }
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;
    ~Thread() { sem_destroy(&called); }

    sem_t called{};  // when it is given a core, and when another thread has failed
    bool has_core = false;
  };
  struct Start;

  void run_one(int thread, const std::function<void(int)>& body);
  void await_core(int thread, Lock& lock, bool spins);
  void release_core(Lock& lock);
  void fail();

  std::mutex mutex_;
  std::vector<Thread> threads_;
  int cores_;
  int free_cores_;
  std::deque<int> ready_;  // resumed, and waiting for a core
  std::exception_ptr failure_;
};

}  // namespace flowverify::fabric
