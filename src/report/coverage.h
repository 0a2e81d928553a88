#pragma once

// How reports say what a case's runs covered, and what they missed.

#include <cstdint>
#include <string>
#include <vector>

#include "results/model.h"

namespace flowverify::report {

// A way that a branch never went, or consecutive lines that never ran and that no such branch explains.
struct Gap {
  std::string file;
  int32_t line = 0;  // of the branch, or the first of the lines
  bool is_branch = false;
  int32_t first_missed = 0;  // the lines that never ran, or 0 if no whole line was missed
  int32_t last_missed = 0;
  bool in_protocol = false;      // a signal, a wait or the like never ran, or was never skipped
  bool misses_protocol = false;  // one never ran
  bool constant = false;         // constants decided it, so no input could have filled it
  std::string message;           // such as "never true, so its signal never ran (lines 12-14)"

  // A switch that is off leaves such gaps in every run, so short reports leave them out.
  bool is_minor() const { return constant && !misses_protocol; }
};

// Those in the protocol come first, and the minor ones last. A branch that was never reached is no gap of its
// own.
std::vector<Gap> gaps_of(const results::Coverage& coverage);

// An `if` counts as two branches, and a loop as one, which is taken if its body ran.
struct CoverageTotals {
  int64_t lines = 0;
  int64_t lines_run = 0;
  int64_t branches = 0;
  int64_t branches_taken = 0;
};
CoverageTotals totals_of(const results::Coverage& coverage);

// The case's own run, if it had one, and those of the search for a trigger. Schedules are not counted.
int64_t runs_made(const results::Case& owner);

// "41 runs reached 31 of 33 lines and all 8 branches; " and the search's summary. It is empty if neither is
// known.
std::string describe_runs(const results::Case& owner);

// The gaps that a short report has room for. A fault can end a run early, and what then never ran says
// nothing about the tests, so a case with a bad stage has none here.
struct BriefGaps {
  std::vector<Gap> listed;
  std::vector<std::string> rest;  // a line for several that constants decide, and one for any other
};
BriefGaps brief_gaps_of(const results::Case& owner, size_t most);

}  // namespace flowverify::report
