#pragma once

// Runs the trials of a search. Rank 0 decides on each, and the other ranks follow its orders.

#include <memory>
#include <optional>
#include <string>

#include "fabric/subsets.h"
#include "interp/distances.h"
#include "verify/coverage.h"
#include "verify/execution.h"
#include "verify/explore/search_space.h"
#include "verify/options.h"

namespace flowverify::verify {

// What came of one trial.
struct Attempt {
  enum class Ending : uint8_t {
    kPassed,
    kDropped,    // the input broke the reference, or its conditioning
    kUnchecked,  // as when it was stopped at the limit on steps
    kFailed,
  };
  Ending ending = Ending::kPassed;
  // Of the first finding, unless it passed or was dropped.
  FindingKind kind = FindingKind::kRace;
  std::vector<int> lines;

  bool sampled = false;  // it has schedules that were not run
  int64_t work = 0;      // of all ranks; see work.h
  interp::Distances::List distances;

  // Whether it ended as `other` did, with a finding of the same kind on one of the same lines.
  bool shows(const Attempt& other) const;
};

class TrialRunner {
 public:
  // Only rank 0's `spec` is read. What the trials run is added to `coverage`, and of a later stage only
  // if `covers_last`.
  TrialRunner(const cases::Case& spec, const Options& options, fabric::Fabric& fabric,
              CoverageTally& coverage, bool covers_last);

  // Rank 0 calls `run` for each trial, and then `dismiss`. Until then the others are in `follow`.
  Attempt run(const Trial& trial, const std::shared_ptr<const Variant>& variant);
  void dismiss();
  void follow();

 private:
  struct Order;
  Attempt carry_out(const Order& order);
  Attempt check_programs(const cases::Plan& plan, fabric::Fabric& fabric);
  bool breaks_reference(cases::Plan plan, const cases::RankData& data, fabric::Fabric& fabric) const;

  const cases::Case& spec_;
  const Options options_;
  fabric::Fabric& fabric_;
  CoverageTally& coverage_;
  bool covers_last_;
  fabric::SubsetFabrics subsets_;
  std::shared_ptr<const Variant> variant_;  // of the last trial; other ranks have only its plan and programs
};

}  // namespace flowverify::verify
