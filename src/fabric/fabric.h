#pragma once

// How the ranks of one job reach each other. A call that moves anything is collective.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "base/bytes.h"

namespace flowverify::fabric {

// By the rank that each is for, or that it came from. A rank pays only for the peers that it deals with.
using Parcels = std::map<int, Bytes>;

// The flags of an exchange through which ranks may sleep.
inline constexpr uint32_t kBusy = 1;

// How one or more exchanges went.
struct Agreement {
  uint32_t flags = 0;  // of the last
  int64_t exchanges = 1;
};

// Each is a thread, and Linux by default lets a process have only so many mappings of memory.
inline constexpr int kMostRanksPerProcess = 1024;

// Each process holds a run of `per_process` ranks, and the last holds those that are left.
struct Layout {
  int ranks = 1;
  int per_process = 1;

  int processes() const { return (ranks + per_process - 1) / per_process; }
  int process_of(int rank) const { return rank / per_process; }
  int first_rank_of(int process) const { return process * per_process; }
  bool leads_process(int rank) const { return rank % per_process == 0; }
  int ranks_in(int process) const { return std::min(per_process, ranks - first_rank_of(process)); }
};

class Fabric {
 public:
  virtual ~Fabric() = default;

  virtual int rank() const = 0;
  virtual Layout layout() const = 0;
  int size() const { return layout().ranks; }

  // Ends a round. Sends the parcels, and replaces them with those that arrived here. Returns the bitwise or
  // of every rank's `flags`.
  virtual uint32_t exchange(Parcels& parcels, uint32_t flags) = 0;

  // Stands for as many exchanges, with nothing to send and no flags, as it takes until one brings a parcel or
  // has other flags than kBusy. Until then this rank does no work, and the others do not wait for it.
  virtual Agreement sleep(Parcels& arrived) = 0;

  virtual void broadcast(Bytes& bytes, int root) = 0;

  // The fabric of ranks 0 to count - 1. The others get null. Its destructor is collective too, unless an
  // exception is unwinding.
  virtual std::unique_ptr<Fabric> first(int count) = 0;
};

Parcels gather(Fabric& fabric, Bytes mine, int root);  // empty on the other ranks
uint32_t any(Fabric& fabric, uint32_t flags);          // the bitwise or; also a barrier

// The first rank of each process gives its bytes to the process's other ranks.
void share_in_process(Fabric& fabric, Bytes& bytes);

using RankBody = std::function<void(Fabric&)>;

// Runs `body` as each of `ranks` ranks, on threads of this process and with no MPI.
// If one throws, the others are unwound and the exception is passed on.
void run_in_process(int ranks, const RankBody& body);

}  // namespace flowverify::fabric
