#pragma once

// Runs `.fv` text through the real interpreter, with threads for ranks.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "check/analysis.h"
#include "interp/run.h"
#include "ir/program.h"

namespace flowverify::check {

struct Traced {
  ir::Program program;
  std::vector<trace::Trace> traces;
};

// The kernel's arguments start as zeros.
Traced run_text(std::string_view text, int ranks);

// The findings of the first schedule that has an error, or else of the first that has any.
struct Searched {
  std::vector<Finding> findings;
  Partial causes;
  int64_t explored = 0;
  bool complete = false;
  std::string why_incomplete;
};
Searched search_text(std::string_view text, int ranks, int64_t budget = limits::kDefaultSchedules);
Searched search_program(const ir::Program& program, int launches, int64_t budget = limits::kDefaultSchedules);

// The same findings, with the help that the product gives.
std::vector<Finding> helped_findings(std::string_view text, int ranks);

// These two are for one run, and add a kUnsupported finding if that has choices. A race that stands for many
// pairs of lines is followed by a bare finding for each further pair, for the judges to compare.
std::vector<Finding> findings_of(const ir::Program& program, std::span<const trace::Trace> traces,
                                 int shares = 1);
std::vector<Finding> findings_of(std::string_view text, int ranks);

bool has(std::span<const Finding> findings, FindingKind kind);
bool has_error(std::span<const Finding> findings);

// Every message, site, note and step, a line each.
std::string to_text(std::span<const Finding> findings);

}  // namespace flowverify::check
