#pragma once

// Runs `.fv` text through the real interpreter, with threads for ranks.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "interp/run.h"
#include "ir/program.h"

namespace flowverify::check {

struct Traced {
  ir::Program program;
  std::vector<trace::Trace> traces;
};

// The kernel's arguments start as zeros.
Traced run_text(std::string_view text, int ranks);

std::vector<Finding> findings_of(const ir::Program& program, std::span<const trace::Trace> traces,
                                 int shares = 1);
std::vector<Finding> findings_of(std::string_view text, int ranks);

bool has(std::span<const Finding> findings, FindingKind kind);
bool has_error(std::span<const Finding> findings);

// Every message, site, note and step, a line each.
std::string to_text(std::span<const Finding> findings);

}  // namespace flowverify::check
