#include "check/spread/division.h"

#include <algorithm>

#include "base/sorted.h"

namespace flowverify::check {
namespace {

// One rank analyses this many in a few hundredths of a second, which is about what dividing them costs.
constexpr int64_t kRecordsForShare = int64_t{1} << 16;
// The copies of the records that every slice has may be this many times all the records.
constexpr int64_t kMostCommonCopies = 4;

int64_t common_records_in_slices(std::span<const Census> censuses, int32_t shares) {
  int64_t sum = 0;
  for (const Census& census : censuses) sum += census.common * std::min(census.owners, shares);
  return sum;
}

}  // namespace

Share Shares::operator[](int32_t index) const {
  const auto first_of = [&](int64_t share) {
    return static_cast<int32_t>((share * ranks + count - 1) / count);
  };
  return {first_of(index), first_of(index + 1)};
}

// If ranks are dealt out to the hosts in turn, the first ranks of all the shares can be on one host.
int32_t Shares::analyst(int32_t index) const {
  const Share share = (*this)[index];
  return share.first + index % (share.end - share.first);
}

Census census_of(const trace::Trace& trace) {
  Census census{.is_clean = trace.ending == trace::Ending::kFinished && trace.faults.empty()};
  std::vector<bool> is_owner;
  const auto note_owner = [&](int32_t owner) {
    if (owner >= std::ssize(is_owner)) is_owner.resize(owner + 1);
    if (!is_owner[owner]) ++census.owners;
    is_owner[owner] = true;
  };
  for (const trace::Event& event : trace.events) {
    if (!only_carries_order(event)) continue;
    ++census.skeleton;
    if (event.kind != trace::Event::Kind::kIssue) ++census.common;
  }
  for (const trace::CounterUse& use : trace.counter_uses) {
    ++census.skeleton;
    if (use.any) census.is_clean = false;
    if (use.memory.buffer == trace::kBarrierBuffer) {
      ++census.common;
    } else {
      note_owner(use.memory.owner);
    }
  }
  for (const trace::Access& access : trace.accesses) {
    note_owner(access.memory.owner);
    if (access.mode == trace::Access::Mode::kPoll) census.polled.push_back(access.memory.buffer);
  }
  census.records = census.skeleton + std::ssize(trace.accesses);
  // A sighting stands for the write that it names, which is in another rank's trace.
  census.skeleton += std::ssize(census.polled) + std::ssize(trace.sightings);
  sort_without_repeats(census.polled);
  return census;
}

bool is_small(const Census& census, int ranks) { return census.records * ranks <= kRecordsForShare; }

Division divide(std::span<const Census> censuses, int forced) {
  const auto ranks = static_cast<int32_t>(censuses.size());
  Division division;
  int64_t records = 0;
  int64_t skeleton = 0;
  for (const Census& census : censuses) {
    records += census.records;
    skeleton += census.skeleton;
    division.polled.insert(division.polled.end(), census.polled.begin(), census.polled.end());
  }
  sort_without_repeats(division.polled);
  const auto at_most = [&](int64_t count) {
    return static_cast<int32_t>(std::clamp<int64_t>(count, 1, ranks));
  };
  int32_t for_proof = at_most(forced != 0 ? forced : (records + kRecordsForShare - 1) / kRecordsForShare);
  int32_t for_findings = for_proof;
  if (forced == 0) {
    // Each share for findings has the whole skeleton, so its copies may only double the work.
    for_findings = std::min(for_findings, at_most(records / std::max<int64_t>(skeleton, 1)));
    while (for_proof > 1 && common_records_in_slices(censuses, for_proof) > kMostCommonCopies * records)
      for_proof /= 2;
  }
  division.for_proof = {ranks, std::ranges::all_of(censuses, &Census::is_clean) ? for_proof : 1};
  division.for_findings = {ranks, for_findings};
  return division;
}

}  // namespace flowverify::check
