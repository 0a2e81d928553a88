#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/finding.h"
#include "cases/case.h"
#include "check/analysis.h"
#include "results/model.h"

namespace flowverify::verify {

// The waiver that lets a finding pass, or null.
const cases::Waiver* waiver_for(const Finding& finding, const std::vector<cases::Waiver>& waivers);

// A race that stands for many pairs of lines shows only one. If waivers name some of those lines, this makes
// it two findings, so that `waiver_for` lets just the pairs with such a line pass. There is a finding for
// each cause.
void part_waived_races(const ir::Program& program, std::span<const check::Cause> causes,
                       const std::vector<cases::Waiver>& waivers, std::vector<Finding>& findings);

// One line for each waiver that matched no finding of the run, since it would silently hide the next fault
// on its line. There is a result for each case. If `is_selection`, cases were left out, so a waiver that is
// for none of these may be for one of those.
std::vector<std::string> unused_waiver_warnings(const std::vector<cases::Case>& cases,
                                                const std::vector<results::Case>& results, bool is_selection);

}  // namespace flowverify::verify
