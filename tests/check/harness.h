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
#include "verify/joint_analysis.h"

namespace flowverify::check {

struct Traced {
  ir::Program program;
  std::vector<trace::Trace> traces;
};

// The kernel's arguments start as zeros.
Traced run_text(std::string_view text, int ranks);

// With its causes merged.
Analysis analyse_whole(const ir::Program& program, std::span<const trace::Trace> traces,
                       std::span<const trace::CounterId> contended = {});

// Rank 0's, but with the most bytes of any rank. With 0 shares, the product chooses their number.
using Spread = verify::JointAnalysis;
Spread analyse_in_shares(const ir::Program& program, std::span<const trace::Trace> traces, int shares,
                         std::span<const trace::CounterId> contended = {});

// Whether two analyses of a run have the same faults and choices, if the same counters are contended in both.
// The test of whether a counter is settled may err towards "no", and need not err alike on fewer events. Nor
// need a message blame the same signal, where several would do.
bool agree(const Analysis& a, const Analysis& b);

// Whether each link that a few rounds give is in the happens-before of the whole traces. A wrong link would
// seldom show in the findings, since a doubt in any one share hides it.
bool has_only_true_links(const ir::Program& program, std::span<const trace::Trace> traces, int shares);

// The findings of the first schedule that has an error, or else of the first that has any.
struct Searched {
  std::vector<Finding> findings;
  Partial causes;
  int64_t explored = 0;
  bool complete = false;
  std::string why_incomplete;
  // With several `shares`, the search goes by their analysis of the first few runs.
  std::vector<Spread::Step> steps;
  bool depends_on_shares = false;
};
Searched search_text(std::string_view text, int ranks, int64_t budget = limits::kDefaultSchedules,
                     int shares = 1);
Searched search_program(const ir::Program& program, int launches, int64_t budget = limits::kDefaultSchedules,
                        int shares = 1);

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
std::string to_text(const Analysis& analysis);  // with the sizes of its choices too

}  // namespace flowverify::check
