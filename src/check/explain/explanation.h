#pragma once

#include <vector>

#include "base/finding.h"
#include "check/help/edit.h"

namespace flowverify::check {

// A finding, whose notes only state facts, and the changes that may remove it, likeliest first.
struct Explanation {
  Finding finding;
  std::vector<Remedy> remedies;
};

// Proposes a barrier between two statements: just before the later one, or else just after the earlier.
inline void propose_barrier(std::vector<Remedy>& remedies, ir::StatementId earlier, ir::StatementId later) {
  remedies.push_back({{insert_before(Edit::Inserted::kBarrier, later)}});
  remedies.push_back({{insert_after(Edit::Inserted::kBarrier, earlier)}});
}

}  // namespace flowverify::check
