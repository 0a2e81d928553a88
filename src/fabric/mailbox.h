#pragma once

#include <mpi.h>

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "fabric/link.h"
#include "fabric/rendezvous.h"

namespace flowverify::fabric {

// A fixed-size inbox in an MPI window on every process. A sender packs its letters for a process into a
// bundle, reserves room with an atomic add, and puts the bundle there. Each sender has a share of the inbox,
// so there is always room. Of a parcel that would exceed the share, the bundle has only the label, and its
// bytes go straight from the sender's buffer to the receiver's, as a message.
//
// So an exchange of any size takes one meeting. Meetings alternate between two halves of the inbox: nobody
// writes to a half again until its owner, having emptied it, has come to the meeting after.
class Mailbox {
 public:
  // Collective. With `is_shared`, the window is memory that all the processes have mapped.
  Mailbox(MPI_Comm comm, Layout layout, Rendezvous& rendezvous, bool is_shared);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  void close();  // collective

  Agreement exchange(Letters& letters, uint32_t flags, bool sleeps);

 private:
  struct Delivery;

  std::vector<Delivery> pack(Letters letters) const;
  void put(std::vector<Delivery>& deliveries);
  std::vector<MPI_Request> start_sending(std::vector<Delivery>& deliveries) const;
  void collect(Letters& arrived, std::vector<MPI_Request>& requests);
  void unpack(std::span<const std::byte> bundles, Letters& arrived, std::vector<MPI_Request>& requests) const;
  void jitter();

  MPI_Comm comm_;
  Layout layout_;
  Rendezvous& rendezvous_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::byte* memory_ = nullptr;
  int process_ = 0;
  int64_t meetings_ = 0;  // that have been held, as far as this process has heard
  int max_jitter_ = 0;
  std::minstd_rand random_;
};

}  // namespace flowverify::fabric
