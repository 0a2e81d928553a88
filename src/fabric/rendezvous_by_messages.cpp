// Processes on several hosts meet in a reduction. When all but a few of them sleep, those few form a
// committee: each reports to its chair, who tells the members of the next committee how the meeting went.

#include <array>
#include <bit>
#include <set>
#include <vector>

#include "fabric/fabric.h"
#include "fabric/messages.h"
#include "fabric/naps.h"
#include "fabric/rendezvous.h"

namespace flowverify::fabric {
namespace {

// The chair does work for each member, so more of them meet sooner in a reduction.
constexpr int kLargestCommittee = 16;
constexpr int kNoChair = -1;

class MessageRendezvous final : public Rendezvous {
 public:
  explicit MessageRendezvous(MPI_Comm comm) : comm_(comm) {
    MPI_Comm_rank(comm_, &process_);
    MPI_Comm_size(comm_, &processes_);
  }

  void close() override {}

  Meeting meet(uint32_t flags, std::span<const int> callees, bool sleeps) override {
    if (last_.chair == kNoChair && !reduce(flags, sleeps)) return last_.meeting;
    Report report{flags, {callees.begin(), callees.end()}};
    if (!sleeps) report.awake.push_back(process_);
    if (last_.chair != process_) {
      send(encode(report), last_.chair, kReportTag);
    } else if (chair_meeting(std::move(report))) {
      return last_.meeting;
    }
    last_ = decode<Verdict>(receive(kVerdictTag));
    return last_.meeting;
  }

 private:
  struct Report {
    uint32_t flags = 0;
    std::vector<int> awake;  // after this meeting
    FLOWVERIFY_FIELDS(flags, awake)
  };
  struct Verdict {
    Meeting meeting;
    int chair = kNoChair;  // of the next meeting; with none, all are awake
    int members = 0;
  };

  // Either holds the meeting, or finds that few stay awake and returns true. All then go on to hold it as a
  // committee.
  bool reduce(uint32_t flags, bool sleeps) {
    // Those that stay awake are counted by bits, which is exact enough.
    const std::array<uint64_t, 3> mine{flags, sleeps ? 1U : 0U, sleeps ? 0 : uint64_t{1} << (process_ % 64)};
    std::array<uint64_t, 3> all{};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(mine.data(), all.data(), all.size(), MPI_UINT64_T, MPI_BOR, comm_, &request);
    nap_until_done(std::span(&request, 1), processes_);
    const auto [agreed, some_sleep, awake] = all;
    if (agreed == kBusy && some_sleep != 0 && std::popcount(awake) <= kLargestCommittee) {
      last_.chair = 0;
      last_.members = processes_;
      return true;
    }
    last_.meeting = {static_cast<uint32_t>(agreed), last_.meeting.number + 1};
    return false;
  }

  // Returns whether the chair itself is awake afterwards.
  bool chair_meeting(Report own) {
    uint32_t flags = own.flags;
    std::set<int> awake(own.awake.begin(), own.awake.end());
    for (int heard = 1; heard < last_.members; ++heard) {
      const auto report = decode<Report>(receive(kReportTag));
      flags |= report.flags;
      awake.insert(report.awake.begin(), report.awake.end());
    }
    const bool wakes_all = flags != kBusy || awake.size() > kLargestCommittee;
    last_ = {{flags, last_.meeting.number + 1},
             wakes_all ? kNoChair : *awake.begin(),
             static_cast<int>(awake.size())};
    for (int process = 0; wakes_all && process < processes_; ++process) awake.insert(process);
    for (const int member : awake) {
      if (member != process_) send(encode(last_), member, kVerdictTag);
    }
    return awake.contains(process_);
  }

  void send(const Bytes& bytes, int to, Tag tag) const {
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, tag, comm_);
  }

  Bytes receive(Tag tag) const {
    MPI_Status status;
    nap_until(processes_, [&] {
      int found = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, tag, comm_, &found, &status);
      return found != 0;
    });
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Bytes bytes(size);
    MPI_Recv(bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, tag, comm_, MPI_STATUS_IGNORE);
    return bytes;
  }

  MPI_Comm comm_;
  int process_ = 0;
  int processes_ = 0;
  Verdict last_;
};

}  // namespace

std::unique_ptr<Rendezvous> meet_by_messages(MPI_Comm comm) {
  return std::make_unique<MessageRendezvous>(comm);
}

}  // namespace flowverify::fabric
