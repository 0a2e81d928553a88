#include "fabric/mailbox.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "base/error.h"
#include "fabric/buffers.h"
#include "fabric/errors.h"
#include "fabric/messages.h"

namespace flowverify::fabric {
namespace {

// A half is a count, on a cache line of its own, and then the bundles. The count's low bits are the bytes
// reserved, and its high bits the bundles that come as messages, since their labels alone exceed a share.
// Sixteen processes' windows fit the 64 MB of shared memory that a container has by default.
constexpr int64_t kBundlesAt = 64;
constexpr int64_t kHalfBytes = int64_t{1} << 20;
constexpr int64_t kOneMessage = int64_t{1} << 32;

// A parcel of this size is not worth a message of its own.
constexpr int64_t kSmallParcelBytes = 256;

// Stands for a parcel in a bundle.
struct Label {
  int32_t from = 0;
  int32_t to = 0;
  int64_t bytes = 0;
  int64_t is_enclosed = 0;  // if so its bytes come next
};

MPI_Aint half_for(int64_t meeting) { return meeting % 2 * kHalfBytes; }

int64_t share_of_inbox(const Layout& layout) { return (kHalfBytes - kBundlesAt) / (layout.processes() - 1); }

}  // namespace

// What one process gets from this one.
struct Mailbox::Delivery {
  int process = 0;
  Bytes bundle;
  std::vector<Bytes> left_out;
  int64_t asked = 0;  // is added to its count
  int64_t count_before = 0;

  bool is_message() const { return asked == kOneMessage; }
};

Mailbox::Mailbox(MPI_Comm comm, Layout layout, Rendezvous& rendezvous, bool is_shared)
    : comm_(comm), layout_(layout), rendezvous_(rendezvous), random_(std::random_device()()) {
  if (const char* text = std::getenv("FLOWVERIFY_JITTER")) max_jitter_ = std::atoi(text);
  MPI_Comm_rank(comm, &process_);

  // In any other kind of window, Open MPI may yield the core at each flush.
  const auto allocate = is_shared ? MPI_Win_allocate_shared : MPI_Win_allocate;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int status = allocate(2 * kHalfBytes, 1, MPI_INFO_NULL, comm, &memory_, &window_);
  end_job_on_errors(comm);
  if (status != MPI_SUCCESS) {
    refuse(
        "MPI cannot open a one-sided window among these ranks; over TCP, Open MPI 4 needs --mca osc pt2pt");
  }
  end_job_on_window_errors(window_);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  std::memset(memory_, 0, kBundlesAt);
  std::memset(memory_ + kHalfBytes, 0, kBundlesAt);
  MPI_Win_sync(window_);
  meetings_ = rendezvous_.meet(0, {}, false).number;
}

void Mailbox::close() {
  MPI_Win_unlock_all(window_);
  MPI_Win_free(&window_);
}

Agreement Mailbox::exchange(Letters& letters, uint32_t flags, bool sleeps) {
  std::vector<Delivery> deliveries = pack(std::exchange(letters, {}));
  put(deliveries);
  std::vector<int> callees;
  callees.reserve(deliveries.size());
  for (const Delivery& delivery : deliveries) callees.push_back(delivery.process);

  const int64_t before = meetings_;
  Rendezvous::Meeting meeting;
  do {
    meeting = rendezvous_.meet(flags, callees, sleeps);
    meetings_ = meeting.number;
    std::vector<MPI_Request> requests = start_sending(deliveries);
    collect(letters, requests);
    if (!requests.empty())
      MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  } while (sleeps && letters.empty() && meeting.flags == kBusy);
  for (Delivery& delivery : deliveries) {
    for (Bytes& sent : delivery.left_out) recycle(std::move(sent));
  }
  return {meeting.flags, meetings_ - before};
}

std::vector<Mailbox::Delivery> Mailbox::pack(Letters letters) const {
  std::ranges::sort(letters, {}, &Letter::to);
  std::vector<Delivery> deliveries;
  for (Letter& letter : letters) {
    const int process = layout_.process_of(letter.to);
    if (deliveries.empty() || deliveries.back().process != process) deliveries.push_back({process});
    Delivery& delivery = deliveries.back();
    // Half of the share is kept for the labels that may follow.
    const int64_t size = std::ssize(letter.bytes);
    const bool is_enclosed =
        size <= kSmallParcelBytes || std::ssize(delivery.bundle) + size <= share_of_inbox(layout_) / 2;
    Encoder bundle(delivery.bundle);
    bundle.write(Label{letter.from, letter.to, size, is_enclosed ? 1 : 0});
    if (is_enclosed) {
      bundle.raw(letter.bytes.data(), size);
    } else {
      delivery.left_out.push_back(std::move(letter.bytes));
    }
  }
  return deliveries;
}

void Mailbox::put(std::vector<Delivery>& deliveries) {
  const MPI_Aint half = half_for(meetings_ + 1);
  for (Delivery& delivery : deliveries) {
    jitter();
    const int64_t size = std::ssize(delivery.bundle);
    delivery.asked = size <= share_of_inbox(layout_) ? size : kOneMessage;
    MPI_Fetch_and_op(&delivery.asked, &delivery.count_before, MPI_INT64_T, delivery.process, half, MPI_SUM,
                     window_);
  }
  for (const Delivery& delivery : deliveries) MPI_Win_flush(delivery.process, window_);
  for (const Delivery& delivery : deliveries) {
    if (delivery.is_message()) continue;
    jitter();
    const auto size = static_cast<int>(delivery.asked);
    MPI_Put(delivery.bundle.data(), size, MPI_BYTE, delivery.process,
            half + kBundlesAt + delivery.count_before % kOneMessage, size, MPI_BYTE, window_);
  }
  for (const Delivery& delivery : deliveries) MPI_Win_flush(delivery.process, window_);
}

// This follows the meeting, so a receiver never takes these messages for those of the meeting before.
std::vector<MPI_Request> Mailbox::start_sending(std::vector<Delivery>& deliveries) const {
  std::vector<MPI_Request> requests;
  for (Delivery& delivery : deliveries) {
    const auto send = [&](Bytes& bytes, Tag tag) {
      in_pieces(bytes, [&](std::byte* data, int size) {
        MPI_Isend(data, size, MPI_BYTE, delivery.process, tag, comm_, &requests.emplace_back());
      });
    };
    if (delivery.is_message()) send(delivery.bundle, kBundleTag);
    for (Bytes& parcel : delivery.left_out) send(parcel, kParcelTag);
  }
  return requests;
}

void Mailbox::collect(Letters& arrived, std::vector<MPI_Request>& requests) {
  jitter();
  const MPI_Aint half = half_for(meetings_);
  const int64_t zero = 0;
  int64_t count = 0;
  MPI_Fetch_and_op(&zero, &count, MPI_INT64_T, process_, half, MPI_REPLACE, window_);
  MPI_Win_flush(process_, window_);
  MPI_Win_sync(window_);

  unpack({memory_ + half + kBundlesAt, static_cast<size_t>(count % kOneMessage)}, arrived, requests);
  for (int64_t messages = count / kOneMessage; messages > 0; --messages) {
    MPI_Status found;
    MPI_Probe(MPI_ANY_SOURCE, kBundleTag, comm_, &found);
    unpack(receive_probed(comm_, found), arrived, requests);
  }
}

void Mailbox::unpack(std::span<const std::byte> bundles, Letters& arrived,
                     std::vector<MPI_Request>& requests) const {
  for (Decoder in(bundles); !in.done();) {
    const auto label = in.read<Label>();
    Bytes& parcel = arrived.emplace_back(Letter{label.from, label.to}).bytes;
    if (label.is_enclosed != 0) {
      Encoder(parcel).raw(in.raw(label.bytes).data(), label.bytes);
      continue;
    }
    parcel = buffer_to_fill(label.bytes);
    in_pieces(parcel, [&](std::byte* data, int size) {
      MPI_Irecv(data, size, MPI_BYTE, layout_.process_of(label.from), kParcelTag, comm_,
                &requests.emplace_back());
    });
  }
}

void Mailbox::jitter() {
  if (max_jitter_ > 0) std::this_thread::sleep_for(std::chrono::microseconds(random_() % max_jitter_));
}

}  // namespace flowverify::fabric
