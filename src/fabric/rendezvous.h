#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <span>

namespace flowverify::fabric {

// Where processes wait for each other. They give up their cores, and still enter MPI often enough to serve
// their peers' transfers.
//
// A process may sleep through meetings. It is left out of them until another calls on it, or the flags of one
// are not kBusy. It may also be woken for no reason.
class Rendezvous {
 public:
  struct Meeting {
    uint32_t flags = 0;  // the bitwise or of all
    int64_t number = 0;  // how many have been held, with this one
  };

  virtual ~Rendezvous() = default;

  // Returns once all processes that are awake have come. `callees` are awake after it.
  virtual Meeting meet(uint32_t flags, std::span<const int> callees, bool sleeps) = 0;
  // Collective.
  virtual void close() = 0;
};

// Both are collective. The first is for processes of one host, and is null if MPI has no shared windows.
std::unique_ptr<Rendezvous> meet_in_shared_memory(MPI_Comm comm);
std::unique_ptr<Rendezvous> meet_by_messages(MPI_Comm comm);

}  // namespace flowverify::fabric
