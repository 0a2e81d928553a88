#include "fabric/mailbox.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "base/error.h"
#include "fabric/errors.h"

namespace flowverify::fabric {
namespace {

// A half is the count of bytes reserved, on a cache line of its own, and then the pieces.
// Eight ranks' windows fit the 64 MB of shared memory that a container has by default.
constexpr int64_t kPiecesAt = 64;
constexpr int64_t kHalfBytes = int64_t{2} << 20;
constexpr int64_t kCapacity = kHalfBytes - kPiecesAt;
constexpr int64_t kLabelBytes = 16;
constexpr uint64_t kMoreToSend = uint64_t{1} << 32;

int64_t padded(int64_t bytes) { return (bytes + kLabelBytes - 1) / kLabelBytes * kLabelBytes; }

}  // namespace

Mailbox::Mailbox(MPI_Comm comm, Rendezvous& rendezvous)
    : rendezvous_(rendezvous), random_(std::random_device()()) {
  static_assert(sizeof(Label) == kLabelBytes);
  if (const char* text = std::getenv("FLOWVERIFY_JITTER")) max_jitter_ = std::atoi(text);
  MPI_Comm_rank(comm, &rank_);

  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int status = MPI_Win_allocate(2 * kHalfBytes, 1, MPI_INFO_NULL, comm, &memory_, &window_);
  end_job_on_errors(comm);
  if (status != MPI_SUCCESS) {
    refuse(
        "MPI cannot open a one-sided window among these ranks; over TCP, Open MPI 4 needs --mca osc pt2pt");
  }
  end_job_on_window_errors(window_);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  std::memset(memory_, 0, kPiecesAt);
  std::memset(memory_ + kHalfBytes, 0, kPiecesAt);
  MPI_Win_sync(window_);
  rendezvous_.agree(0);
}

void Mailbox::close() {
  MPI_Win_unlock_all(window_);
  MPI_Win_free(&window_);
}

uint32_t Mailbox::exchange(Parcels& parcels, uint32_t flags) {
  const int ranks = static_cast<int>(parcels.size());
  Parcels arrived(ranks);
  arrived[rank_] = std::move(parcels[rank_]);
  std::vector<Delivery> deliveries;
  for (int distance = 1; distance < ranks; ++distance) {
    const int target = (rank_ + distance) % ranks;
    if (!parcels[target].empty()) deliveries.push_back({.target = target, .unsent = parcels[target]});
  }

  uint64_t agreed = 0;
  do {
    reserve(deliveries);
    send(deliveries);
    agreed = rendezvous_.agree(flags | (deliveries.empty() ? 0 : kMoreToSend));
    collect(arrived);
    half_ = kHalfBytes - half_;
  } while ((agreed & kMoreToSend) != 0);
  parcels = std::move(arrived);
  return static_cast<uint32_t>(agreed);
}

void Mailbox::reserve(std::vector<Delivery>& deliveries) {
  for (Delivery& delivery : deliveries) {
    jitter();
    delivery.asked = std::min(kLabelBytes + padded(std::ssize(delivery.unsent)), kCapacity);
    MPI_Fetch_and_op(&delivery.asked, &delivery.granted_at, MPI_INT64_T, delivery.target, half_, MPI_SUM,
                     window_);
  }
  for (const Delivery& delivery : deliveries) MPI_Win_flush(delivery.target, window_);
}

void Mailbox::send(std::vector<Delivery>& deliveries) {
  for (Delivery& delivery : deliveries) {
    const int64_t room = kCapacity - delivery.granted_at - kLabelBytes;
    if (room < 0) continue;
    jitter();
    const auto bytes = static_cast<int32_t>(std::min(room, std::ssize(delivery.unsent)));
    const MPI_Aint at = half_ + kPiecesAt + delivery.granted_at;
    delivery.label = {.sender = rank_, .bytes = bytes, .remaining = std::ssize(delivery.unsent)};
    MPI_Put(&delivery.label, kLabelBytes, MPI_BYTE, delivery.target, at, kLabelBytes, MPI_BYTE, window_);
    MPI_Put(delivery.unsent.data(), bytes, MPI_BYTE, delivery.target, at + kLabelBytes, bytes, MPI_BYTE,
            window_);
    delivery.unsent = delivery.unsent.subspan(bytes);
  }
  for (const Delivery& delivery : deliveries) MPI_Win_flush(delivery.target, window_);
  std::erase_if(deliveries, [](const Delivery& delivery) { return delivery.unsent.empty(); });
}

void Mailbox::collect(Parcels& arrived) {
  jitter();
  const int64_t zero = 0;
  int64_t reserved = 0;
  MPI_Fetch_and_op(&zero, &reserved, MPI_INT64_T, rank_, half_, MPI_REPLACE, window_);
  MPI_Win_flush(rank_, window_);
  MPI_Win_sync(window_);

  const std::byte* next = memory_ + half_ + kPiecesAt;
  const std::byte* const end = next + std::min(reserved, kCapacity);
  while (next < end) {
    Label label;
    std::memcpy(&label, next, sizeof label);
    next += sizeof label;
    Bytes& parcel = arrived[label.sender];
    parcel.reserve(parcel.size() + label.remaining);
    parcel.insert(parcel.end(), next, next + label.bytes);
    next += padded(label.bytes);
  }
}

void Mailbox::jitter() {
  if (max_jitter_ > 0) std::this_thread::sleep_for(std::chrono::microseconds(random_() % max_jitter_));
}

}  // namespace flowverify::fabric
