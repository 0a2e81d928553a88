#pragma once

// How the analysis of a run is divided. That depends only on the traces, and never on the hosts or the
// processes that hold the ranks.

#include <cstdint>
#include <span>
#include <vector>

#include "check/analysis.h"

namespace flowverify::check {

// The ranks of a job, cut into `count` shares of about equal size.
struct Shares {
  int32_t ranks = 1;
  int32_t count = 1;

  int32_t of(int32_t rank) const { return static_cast<int32_t>(int64_t{rank} * count / ranks); }
  Share operator[](int32_t index) const;
  // The rank that analyses a share. It is one of the share's own, and rank 0 for the first.
  int32_t analyst(int32_t index) const;
};

// What the division needs to know of one trace. It counts records, which are accesses, uses of counters, and
// events that only carry order.
struct Census {
  int64_t records = 0;
  int64_t skeleton = 0;  // of those, the ones that every share needs to explain a finding
  int64_t common = 0;    // and the ones that are in each of the trace's slices for a proof
  int32_t owners = 0;    // how many ranks have memory or counters that it uses
  // It finished with no fault and made no pick, so there may be nothing to report or to search.
  bool is_clean = false;
  std::vector<ir::BufferId> polled;  // in rising order
  FLOWVERIFY_FIELDS(records, skeleton, common, owners, is_clean, polled)
};

Census census_of(const trace::Trace& trace);

// Whether a job's traces are not worth dividing if none is larger than this one.
bool is_small(const Census& census, int ranks);

// What a share's slices are for, and so what they have.
enum class Purpose : uint8_t {
  kLinks,     // the uses of the share's counters, the barriers, and the ends of links
  kProof,     // those, and the accesses of its memory
  kFindings,  // the uses of all counters, and the accesses of its memory
};

struct Division {
  Shares for_proof;  // with one share, no proof is tried
  Shares for_findings;
  std::vector<ir::BufferId> polled;  // by any rank, in rising order
  FLOWVERIFY_FIELDS(for_proof, for_findings, polled)

  Shares shares_for(Purpose purpose) const {
    return purpose == Purpose::kFindings ? for_findings : for_proof;
  }
};

// `censuses` has one for each rank. If `forced` is not 0, there are that many shares whatever they cost.
Division divide(std::span<const Census> censuses, int forced = 0);

}  // namespace flowverify::check
