#include "fabric/mpi.h"

#include <optional>
#include <utility>

#include "fabric/errors.h"
#include "fabric/hub.h"
#include "fabric/mailbox.h"
#include "fabric/messages.h"
#include "fabric/rendezvous.h"
#include "fabric/threads.h"

namespace flowverify::fabric {
namespace {

// Up to this, a root sends each process a copy: that is cheaper than having them all spin in MPI_Bcast.
constexpr int64_t kMaxCopiedBytes = int64_t{8} << 20;

// Collective.
int processes_on_this_host(MPI_Comm comm) {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int here = 0;
  MPI_Comm_size(host, &here);
  MPI_Comm_free(&host);
  return here;
}

class MpiLink final : public Link {
 public:
  // Takes `comm` over.
  MpiLink(MPI_Comm comm, Layout layout, bool is_one_host)
      : comm_(comm), layout_(layout), is_one_host_(is_one_host) {
    MPI_Comm_rank(comm_, &process_);
    if (layout.processes() == 1) return;
    if (is_one_host) rendezvous_ = meet_in_shared_memory(comm_);
    const bool is_shared = rendezvous_ != nullptr;
    if (!is_shared) rendezvous_ = meet_by_messages(comm_);
    mailbox_.emplace(comm_, layout, *rendezvous_, is_shared);
  }

  MPI_Comm communicator() const { return comm_; }

  Agreement exchange(Letters& letters, uint32_t flags, bool sleeps) override {
    return mailbox_ ? mailbox_->exchange(letters, flags, sleeps) : Agreement{flags};
  }

  void broadcast(Bytes& bytes, int root_process) override {
    constexpr uint32_t kByTree = 2;
    const bool is_root = process_ == root_process;
    const bool is_large = is_root && std::ssize(bytes) * layout_.processes() > kMaxCopiedBytes;
    Letters letters;
    for (int process = 0; is_root && process < layout_.processes(); ++process) {
      if (process == process_) continue;
      letters.push_back({layout_.first_rank_of(process_), layout_.first_rank_of(process),
                         is_large ? encode(bytes.size()) : bytes});
    }
    const bool is_by_tree = exchange(letters, is_large ? kByTree : 0, false).flags == kByTree;
    if (!is_root) bytes = is_by_tree ? Bytes(decode<size_t>(letters[0].bytes)) : std::move(letters[0].bytes);
    if (!is_by_tree) return;
    in_pieces(bytes,
              [&](std::byte* data, int size) { MPI_Bcast(data, size, MPI_BYTE, root_process, comm_); });
  }

  std::unique_ptr<Link> first(int count) override {
    const Layout some{count, layout_.per_process};
    if (some.processes() == 1) return nullptr;
    await_all();
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(comm_, process_ < some.processes() ? 0 : MPI_UNDEFINED, process_, &comm);
    if (comm == MPI_COMM_NULL) return nullptr;
    return std::make_unique<MpiLink>(comm, some,
                                     is_one_host_ || processes_on_this_host(comm) == some.processes());
  }

  void close() override {
    await_all();
    if (mailbox_) mailbox_->close();
    if (rendezvous_) rendezvous_->close();
    MPI_Comm_free(&comm_);
  }

 private:
  // Processes wait here for a slow one, so that the blocking call which follows finds them all present.
  void await_all() {
    Letters none;
    exchange(none, 0, false);
  }

  MPI_Comm comm_;
  Layout layout_;
  bool is_one_host_;
  int process_ = 0;
  std::unique_ptr<Rendezvous> rendezvous_;
  std::optional<Mailbox> mailbox_;
};

}  // namespace

void run_over_mpi(MPI_Comm processes, Layout layout, const RankBody& body) {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(processes, &own);
  end_job_on_errors(own);
  int process = 0;
  MPI_Comm_rank(own, &process);
  const int here = processes_on_this_host(own);
  run_ranks(layout, process, std::make_unique<MpiLink>(own, layout, here == layout.processes()),
            cores_for_one_of(here), body);
}

MPI_Comm communicator_of(const Fabric& fabric) {
  const auto* link = dynamic_cast<const MpiLink*>(link_of(fabric));
  return link != nullptr ? link->communicator() : MPI_COMM_NULL;
}

}  // namespace flowverify::fabric
