#include "fabric/mailbox.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <set>
#include <thread>
#include <utility>

#include "base/error.h"
#include "fabric/buffers.h"
#include "fabric/errors.h"
#include "fabric/messages.h"
#include "fabric/naps.h"

namespace flowverify::fabric {
namespace {

// A half is the count of bytes reserved, on a cache line of its own, and then the bundles. Sixteen processes'
// windows fit the 64 MB of shared memory that a container has by default.
constexpr int64_t kCacheLine = 64;
constexpr int64_t kUsualHalfBytes = int64_t{1} << 20;

// Copying a smaller parcel costs less than a message of its own. And of many messages at once, Open MPI may
// leave some unconfirmed until the receiver's next call, which holds their senders up.
constexpr int64_t kLargeParcelBytes = 256 << 10;
constexpr int64_t kMostLargeParcels = 32;  // for one process

// Stands for a parcel in a bundle.
struct Label {
  enum class Kind : int64_t {
    kEnclosed,  // its bytes come next
    kParcelToCome,
    kBundleToCome,
  };
  int32_t from = 0;
  int32_t to = 0;
  int64_t bytes = 0;
  Kind kind = Kind::kEnclosed;
};
constexpr int64_t kLabelBytes = sizeof(Label);

// Adds the parcels that a bundle encloses to `arrived`, and returns its other labels.
std::vector<Label> unpack(std::span<const std::byte> bundle, Letters& arrived) {
  std::vector<Label> to_come;
  for (Decoder in(bundle); !in.done();) {
    const auto label = in.read<Label>();
    if (label.kind != Label::Kind::kEnclosed) {
      to_come.push_back(label);
      continue;
    }
    const std::span<const std::byte> bytes = in.raw(label.bytes);
    arrived.push_back({label.from, label.to, Bytes(bytes.begin(), bytes.end())});
  }
  return to_come;
}

}  // namespace

// What one process gets from this one.
struct Mailbox::Delivery {
  int process = 0;
  Bytes bundle;
  std::vector<Bytes> messages;  // in the order of their labels
  int64_t asked = 0;
  int64_t granted_at = 0;
};

Mailbox::Mailbox(MPI_Comm comm, Layout layout, Rendezvous& rendezvous, bool is_shared)
    : comm_(comm),
      layout_(layout),
      rendezvous_(rendezvous),
      share_bytes_(std::max<int64_t>((kUsualHalfBytes / kCacheLine - 1) / (layout.processes() - 1), 1) *
                   kCacheLine),
      half_bytes_(kCacheLine + share_bytes_ * (layout.processes() - 1)),
      random_(std::random_device()()) {
  if (const char* text = std::getenv("FLOWVERIFY_JITTER")) max_jitter_ = std::atoi(text);
  MPI_Comm_rank(comm, &process_);

  // In any other kind of window, Open MPI may yield the core at each flush.
  const auto allocate = is_shared ? MPI_Win_allocate_shared : MPI_Win_allocate;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int status = allocate(2 * half_bytes_, 1, MPI_INFO_NULL, comm, &memory_, &window_);
  end_job_on_errors(comm);
  if (status != MPI_SUCCESS) {
    refuse(
        "MPI cannot open a one-sided window among these ranks; over TCP, Open MPI 4 needs --mca osc pt2pt");
  }
  end_job_on_window_errors(window_);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  std::memset(memory_, 0, kCacheLine);
  std::memset(memory_ + half_bytes_, 0, kCacheLine);
  MPI_Win_sync(window_);
  meetings_ = rendezvous_.meet(0, {}, false).number;
}

void Mailbox::close() {
  MPI_Win_unlock_all(window_);
  MPI_Win_free(&window_);
}

Agreement Mailbox::exchange(Letters& letters, uint32_t flags, bool sleeps) {
  std::ranges::sort(letters, {}, &Letter::to);
  std::vector<Delivery> deliveries;
  std::vector<int> callees;
  for (auto first = letters.begin(); first != letters.end();) {
    const int process = callees.emplace_back(layout_.process_of(first->to));
    const auto end = std::find_if(
        first, letters.end(), [&](const Letter& letter) { return layout_.process_of(letter.to) != process; });
    deliveries.push_back(pack({std::exchange(first, end), end}));
  }
  letters.clear();
  put(deliveries);

  const int64_t before = meetings_;
  Rendezvous::Meeting meeting;
  do {
    meeting = rendezvous_.meet(flags, callees, sleeps);
    meetings_ = meeting.number;
    transfer(deliveries, empty_inbox(), letters);
  } while (sleeps && letters.empty() && meeting.flags == kBusy);
  return {meeting.flags, meetings_ - before};
}

// The letters are all for one process. It takes their bytes.
Mailbox::Delivery Mailbox::pack(std::span<Letter> letters) const {
  Delivery delivery{layout_.process_of(letters.front().to)};
  const auto announce = [&](Letter letter, Label::Kind kind) {
    Encoder(delivery.bundle).write(Label{letter.from, letter.to, std::ssize(letter.bytes), kind});
    delivery.messages.push_back(std::move(letter.bytes));
  };
  const int64_t most_messages = std::min(kMostLargeParcels, share_bytes_ / kLabelBytes - 1);
  std::vector<Letter*> small;
  int64_t small_bytes = 0;
  for (Letter& letter : letters) {
    const int64_t size = std::ssize(letter.bytes);
    if (size >= std::min(kLargeParcelBytes, share_bytes_) && std::ssize(delivery.messages) < most_messages) {
      announce(std::move(letter), Label::Kind::kParcelToCome);
    } else {
      small.push_back(&letter);
      small_bytes += kLabelBytes + size;
    }
  }

  const bool fits = std::ssize(delivery.bundle) + small_bytes <= share_bytes_;
  Letter overflow{letters.front().from, letters.front().to};
  Bytes& bundle = fits ? delivery.bundle : overflow.bytes;
  make_room(bundle, small_bytes);
  for (Letter* letter : small) {
    const Bytes bytes = std::move(letter->bytes);
    Encoder(bundle).write(Label{letter->from, letter->to, std::ssize(bytes)});
    Encoder(bundle).raw(bytes.data(), bytes.size());
  }
  if (!fits) announce(std::move(overflow), Label::Kind::kBundleToCome);
  return delivery;
}

void Mailbox::put(std::vector<Delivery>& deliveries) {
  const MPI_Aint half = half_for(meetings_ + 1);
  for (Delivery& delivery : deliveries) {
    jitter();
    delivery.asked = std::ssize(delivery.bundle);
    MPI_Fetch_and_op(&delivery.asked, &delivery.granted_at, MPI_INT64_T, delivery.process, half, MPI_SUM,
                     window_);
  }
  for (const Delivery& delivery : deliveries) MPI_Win_flush(delivery.process, window_);
  for (const Delivery& delivery : deliveries) {
    jitter();
    const auto size = static_cast<int>(delivery.asked);
    MPI_Put(delivery.bundle.data(), size, MPI_BYTE, delivery.process, half + kCacheLine + delivery.granted_at,
            size, MPI_BYTE, window_);
  }
  for (const Delivery& delivery : deliveries) MPI_Win_flush(delivery.process, window_);
}

// Returns the bundles of the last meeting. They stay as they are until this process comes to the next.
std::span<const std::byte> Mailbox::empty_inbox() {
  jitter();
  const MPI_Aint half = half_for(meetings_);
  const int64_t zero = 0;
  int64_t reserved = 0;
  MPI_Fetch_and_op(&zero, &reserved, MPI_INT64_T, process_, half, MPI_REPLACE, window_);
  MPI_Win_flush(process_, window_);
  MPI_Win_sync(window_);
  return {memory_ + half + kCacheLine, static_cast<size_t>(reserved)};
}

// Some transports move data only while both ends are in MPI, so the last wait cannot nap. But a receiver of
// much needs long to get its buffers ready, and until it says that it has, its senders leave it the cores.
void Mailbox::transfer(std::vector<Delivery>& deliveries, std::span<const std::byte> inbox,
                       Letters& arrived) {
  std::vector<MPI_Request> under_way;
  std::vector<MPI_Request> readiness;
  for (Delivery& delivery : deliveries) {
    for (Bytes& message : delivery.messages) {
      in_pieces(message, [&](std::byte* data, int size) {
        MPI_Isend(data, size, MPI_BYTE, delivery.process, kDataTag, comm_, &under_way.emplace_back());
      });
    }
    if (!delivery.messages.empty())
      MPI_Irecv(nullptr, 0, MPI_BYTE, delivery.process, kReadyTag, comm_, &readiness.emplace_back());
  }

  const std::vector<Label> to_come = unpack(inbox, arrived);
  std::vector<Bytes> buffers;
  std::set<int> senders;
  for (const Label& label : to_come) {
    const int sender = *senders.insert(layout_.process_of(label.from)).first;
    in_pieces(buffers.emplace_back(buffer_to_fill(label.bytes)), [&](std::byte* data, int size) {
      MPI_Irecv(data, size, MPI_BYTE, sender, kDataTag, comm_, &under_way.emplace_back());
    });
  }
  for (const int sender : senders)
    MPI_Isend(nullptr, 0, MPI_BYTE, sender, kReadyTag, comm_, &under_way.emplace_back());
  if (under_way.empty()) return;
  nap_until_done(readiness, layout_.processes());
  MPI_Waitall(static_cast<int>(under_way.size()), under_way.data(), MPI_STATUSES_IGNORE);

  for (size_t i = 0; i < to_come.size(); ++i) {
    Bytes bytes = std::move(buffers[i]);
    if (to_come[i].kind == Label::Kind::kBundleToCome) {
      unpack(bytes, arrived);
    } else {
      arrived.push_back({to_come[i].from, to_come[i].to, std::move(bytes)});
    }
  }
  for (Delivery& delivery : deliveries) {
    for (Bytes& sent : delivery.messages) recycle(std::move(sent));
  }
}

void Mailbox::jitter() {
  if (max_jitter_ > 0) std::this_thread::sleep_for(std::chrono::microseconds(random_() % max_jitter_));
}

}  // namespace flowverify::fabric
