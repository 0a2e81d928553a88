#pragma once

// Whether a comparison that passed could have failed. If it could not, the stage is unchecked.

#include <cstdint>
#include <string>
#include <vector>

#include "compare/golden.h"
#include "compare/summary.h"
#include "compare/tolerance.h"
#include "tensor/view.h"

namespace flowverify::compare {

// The facts that decide whether the comparisons of one output on one rank could have failed.
struct Evidence {
  int32_t argument = 0;
  int32_t rank = 0;
  int64_t elements = 0;     // that the golden defines
  int64_t non_finite = 0;   // of those
  bool lacks_rows = false;  // the golden has fewer elements than the output
  bool has_nonzero = false;
  bool overflows = false;          // more of them are NaN or +inf than are computed numbers
  bool start_fails = false;        // the output would fail as it was before the launch
  bool cannot_see_change = false;  // it would pass unchanged or as zeros, though its golden differs
  bool stored = false;             // the kernel wrote to it

  void add(const Evidence& of_next_launch);
};

// `whole_start` is the output before the launch, and `summary` is that of the golden's values. The caller
// must set the argument, the rank and `stored`.
Evidence evidence_of(const View& whole_start, const Golden& golden, const Summary& summary,
                     const Tolerance& tolerance);

// Why the comparisons of all outputs and ranks together prove nothing of some output, or nothing at all.
// It is empty if they do prove something. `names` are those of the arguments.
std::string why_nothing_is_proved(const std::vector<Evidence>& all, const std::vector<std::string>& names);

}  // namespace flowverify::compare
