#pragma once

// Turns the findings of each stage into its verdict, and those of the stages into the verdict of the case.

#include <vector>

#include "base/finding.h"
#include "cases/case.h"
#include "results/model.h"
#include "verify/options.h"

namespace flowverify::verify {

// Whether the kind is listed, or can follow from one that is.
bool is_expected(FindingKind kind, const std::vector<FindingKind>& expected);

// Decides whether each finding of one stage counts, is expected or is waived.
std::vector<results::Judged> judge_findings(std::vector<Finding> findings, const cases::Case& spec,
                                            const Options& options);

bool has_waived_finding(const results::Stage& stage);

// The verdict that follows from a stage's findings and its `why_unchecked`.
results::Verdict stage_verdict(const results::Stage& stage);

// The first finding that makes a stage fail. There must be one.
const Finding& first_error(const results::Stage& stage);

// If the last stage passes, and the only errors of earlier ones are provisional races, those become warnings.
void excuse_provisional_races(results::Case& result);

// Sets the verdict, the first bad stage and the notes, from the stages and any input error.
void conclude_case(const cases::Case& spec, results::Case& result);

}  // namespace flowverify::verify
