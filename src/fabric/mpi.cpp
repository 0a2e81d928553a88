#include "fabric/mpi.h"

#include <algorithm>
#include <exception>
#include <numeric>
#include <optional>

#include "fabric/errors.h"
#include "fabric/mailbox.h"
#include "fabric/rendezvous.h"

namespace flowverify::fabric {
namespace {

// MPI counts in int, so larger messages go in several calls.
constexpr int64_t kMaxCallBytes = int64_t{1} << 30;

// Up to this, a root sends each rank a copy: that is cheaper than having them all spin in MPI_Bcast.
constexpr int64_t kMaxCopiedBytes = int64_t{8} << 20;

class MpiFabric final : public Fabric {
 public:
  // Takes `comm` over.
  explicit MpiFabric(MPI_Comm comm) : comm_(comm), rendezvous_(comm) {
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
    if (size_ > 1) mailbox_.emplace(comm_, rendezvous_);
  }
  MpiFabric(const MpiFabric&) = delete;
  MpiFabric& operator=(const MpiFabric&) = delete;

  ~MpiFabric() override {
    if (std::uncaught_exceptions() > 0) return;
    rendezvous_.agree(0);
    if (mailbox_) mailbox_->close();
    rendezvous_.close();
    MPI_Comm_free(&comm_);
  }

  MPI_Comm communicator() const { return comm_; }
  int rank() const override { return rank_; }
  int size() const override { return size_; }

  uint32_t exchange(Parcels& parcels, uint32_t flags) override {
    return mailbox_ ? mailbox_->exchange(parcels, flags) : flags;
  }

  Parcels all_to_all(const Parcels& parcels) override {
    Parcels arrived(size_);
    const int64_t share = kMaxCallBytes / size_;
    const auto reaches = [&](int64_t offset) {
      return std::any_of(parcels.begin(), parcels.end(),
                         [&](const Bytes& parcel) { return std::ssize(parcel) > offset; });
    };
    for (int64_t offset = 0; rendezvous_.agree(reaches(offset) ? 1 : 0) != 0; offset += share) {
      swap_pieces(parcels, offset, share, arrived);
    }
    return arrived;
  }

  void broadcast(Bytes& bytes, int root) override {
    // The agreement is where ranks wait for a slow root; a blocking call then finds them all present.
    const auto size = static_cast<int64_t>(rendezvous_.agree(rank_ == root ? bytes.size() : 0));
    if (size == 0 || size * size_ > kMaxCopiedBytes) {
      broadcast_by_tree(bytes, size, root);
      return;
    }
    Parcels parcels(size_, rank_ == root ? bytes : Bytes());
    exchange(parcels, 0);
    bytes = std::move(parcels[root]);
  }

  std::unique_ptr<Fabric> first(int count) override {
    rendezvous_.agree(0);
    MPI_Comm some = MPI_COMM_NULL;
    MPI_Comm_split(comm_, rank_ < count ? 0 : MPI_UNDEFINED, rank_, &some);
    return some == MPI_COMM_NULL ? nullptr : std::make_unique<MpiFabric>(some);
  }

 private:
  void broadcast_by_tree(Bytes& bytes, int64_t size, int root) {
    bytes.resize(size);
    for (int64_t offset = 0; offset < size; offset += kMaxCallBytes) {
      MPI_Bcast(bytes.data() + offset, static_cast<int>(std::min(size - offset, kMaxCallBytes)), MPI_BYTE,
                root, comm_);
    }
  }

  // Sends up to `share` bytes of each parcel, from `offset` on.
  void swap_pieces(const Parcels& parcels, int64_t offset, int64_t share, Parcels& arrived) {
    std::vector<int> out_counts(size_), out_starts(size_), in_counts(size_), in_starts(size_);
    Bytes out;
    for (int peer = 0; peer < size_; ++peer) {
      out_starts[peer] = static_cast<int>(out.size());
      out_counts[peer] = static_cast<int>(std::clamp<int64_t>(std::ssize(parcels[peer]) - offset, 0, share));
      if (out_counts[peer] > 0) Encoder(out).raw(parcels[peer].data() + offset, out_counts[peer]);
    }
    MPI_Alltoall(out_counts.data(), 1, MPI_INT, in_counts.data(), 1, MPI_INT, comm_);
    std::exclusive_scan(in_counts.begin(), in_counts.end(), in_starts.begin(), 0);
    Bytes in(in_starts.back() + in_counts.back());
    MPI_Alltoallv(out.data(), out_counts.data(), out_starts.data(), MPI_BYTE, in.data(), in_counts.data(),
                  in_starts.data(), MPI_BYTE, comm_);
    for (int peer = 0; peer < size_; ++peer)
      Encoder(arrived[peer]).raw(in.data() + in_starts[peer], in_counts[peer]);
  }

  MPI_Comm comm_;
  Rendezvous rendezvous_;
  int rank_ = 0;
  int size_ = 0;
  std::optional<Mailbox> mailbox_;
};

}  // namespace

std::unique_ptr<Fabric> open_mpi_fabric(MPI_Comm ranks) {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(ranks, &own);
  end_job_on_errors(own);
  return std::make_unique<MpiFabric>(own);
}

MPI_Comm communicator_of(const Fabric& fabric) {
  const auto* over_mpi = dynamic_cast<const MpiFabric*>(&fabric);
  return over_mpi != nullptr ? over_mpi->communicator() : MPI_COMM_NULL;
}

}  // namespace flowverify::fabric
