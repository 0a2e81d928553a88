#pragma once

#include <mpi.h>

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "fabric/link.h"
#include "fabric/rendezvous.h"

namespace flowverify::fabric {

// An inbox in an MPI window on every process. A sender packs its letters for a process into a bundle,
// reserves room with an atomic add, and puts the bundle there. Each sender has a share of the inbox, so there
// is always room. A large parcel, or a bundle that exceeds the share, is only announced there. Its bytes go
// straight from the sender's buffer to the receiver's, as a message.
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

  Delivery pack(std::span<Letter> letters) const;
  void put(std::vector<Delivery>& deliveries);
  std::span<const std::byte> empty_inbox();
  void transfer(std::vector<Delivery>& deliveries, std::span<const std::byte> inbox, Letters& arrived);
  MPI_Aint half_for(int64_t meeting) const { return meeting % 2 * half_bytes_; }
  void jitter();

  MPI_Comm comm_;
  Layout layout_;
  Rendezvous& rendezvous_;
  int64_t share_bytes_;
  int64_t half_bytes_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::byte* memory_ = nullptr;
  int process_ = 0;
  int64_t meetings_ = 0;  // that have been held, as far as this process has heard
  int max_jitter_ = 0;
  std::minstd_rand random_;
};

}  // namespace flowverify::fabric
