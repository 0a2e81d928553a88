#include "verify/verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "verify/waivers.h"

namespace flowverify::verify {
namespace {

using results::Verdict;
using Standing = results::Judged::Standing;

// What a fault of the first kind can bring with it, so that a case which expects it need not list the second.
constexpr std::array<std::pair<FindingKind, FindingKind>, 14> kConsequences{{
    {FindingKind::kRace, FindingKind::kMismatch},
    {FindingKind::kRace, FindingKind::kUninitializedRead},
    {FindingKind::kRace, FindingKind::kUndefined},
    {FindingKind::kAmbiguousWait, FindingKind::kRace},
    {FindingKind::kAmbiguousWait, FindingKind::kDeadlock},
    {FindingKind::kAmbiguousWait, FindingKind::kMismatch},
    {FindingKind::kAmbiguousWait, FindingKind::kUninitializedRead},
    {FindingKind::kAmbiguousWait, FindingKind::kUndefined},
    {FindingKind::kUndefined, FindingKind::kMismatch},
    {FindingKind::kOutOfBounds, FindingKind::kMismatch},
    {FindingKind::kOutOfBounds, FindingKind::kUninitializedRead},
    {FindingKind::kBadScalar, FindingKind::kMismatch},
    {FindingKind::kBadScalar, FindingKind::kOutOfBounds},
    {FindingKind::kUninitializedRead, FindingKind::kMismatch},
}};

template <class Test>
bool any_finding(const results::Case& result, Test test) {
  return std::any_of(result.stages.begin(), result.stages.end(), [&](const results::Stage& stage) {
    return std::any_of(stage.findings.begin(), stage.findings.end(), test);
  });
}

}  // namespace

bool is_expected(FindingKind kind, const std::vector<FindingKind>& expected) {
  return std::any_of(expected.begin(), expected.end(), [&](FindingKind listed) {
    return listed == kind ||
           std::count(kConsequences.begin(), kConsequences.end(), std::pair(listed, kind)) > 0;
  });
}

std::vector<results::Judged> judge_findings(std::vector<Finding> findings, const cases::Case& spec,
                                            const Options& options) {
  // An expected fault excuses its consequences only in a stage that has it.
  std::vector<FindingKind> expected = spec.expected;
  std::erase_if(expected,
                [&](FindingKind kind) { return std::ranges::count(findings, kind, &Finding::kind) == 0; });

  std::vector<results::Judged> all;
  for (Finding& finding : findings) {
    results::Judged& judged = all.emplace_back(results::Judged{.severity = severity_of(finding.kind)});
    if (judged.severity == Severity::kWarning && options.warnings_as_errors)
      judged.severity = Severity::kError;
    if (is_expected(finding.kind, expected)) {
      judged.standing = Standing::kExpected;
    } else if (const cases::Waiver* waiver = waiver_for(finding, spec.waivers)) {
      judged.standing = Standing::kWaived;
      judged.reason = waiver->reason;
    }
    judged.finding = std::move(finding);
  }
  return all;
}

bool has_waived_finding(const results::Stage& stage) {
  return std::ranges::count(stage.findings, Standing::kWaived, &results::Judged::standing) > 0;
}

Verdict stage_verdict(const results::Stage& stage) {
  Verdict verdict = stage.why_unchecked.empty() ? Verdict::kPass : Verdict::kUnchecked;
  for (const results::Judged& judged : stage.findings) {
    if (judged.standing == Standing::kWaived) continue;
    if (judged.severity == Severity::kError) return Verdict::kFail;
    if (judged.severity == Severity::kUnchecked) verdict = Verdict::kUnchecked;
  }
  return verdict;
}

const Finding& first_error(const results::Stage& stage) {
  return std::find_if(stage.findings.begin(), stage.findings.end(),
                      [](const results::Judged& judged) {
                        return judged.severity == Severity::kError && judged.standing != Standing::kWaived;
                      })
      ->finding;
}

void excuse_provisional_races(results::Case& result) {
  const auto is_error = [](const results::Judged& judged) {
    return judged.severity == Severity::kError && judged.standing != Standing::kWaived;
  };
  const auto stands = [&](const results::Judged& judged) {
    return is_error(judged) && !(judged.finding.provisional && judged.standing == Standing::kCounts);
  };
  if (result.stages.empty() || result.stages.back().verdict != Verdict::kPass || any_finding(result, stands))
    return;
  for (results::Stage& stage : result.stages) {
    if (stage.verdict != Verdict::kFail) continue;
    for (results::Judged& judged : stage.findings) {
      if (!is_error(judged)) continue;
      judged.severity = Severity::kWarning;
      judged.finding.notes.push_back(
          fmt::format("by {} the compiler happens to have ordered the two, so the device has no such race; "
                      "other tile shapes or options may bring it back",
                      result.stages.back().name));
    }
    stage.verdict = stage_verdict(stage);
    stage.rank_verdicts.clear();
  }
  result.blame.reset();
}

void conclude_case(const cases::Case& spec, results::Case& result) {
  const auto counts_as = [](Severity severity) {
    return [=](const results::Judged& judged) {
      return judged.standing == Standing::kCounts && judged.severity == severity;
    };
  };
  const bool incomplete = !result.input_error.empty() || any_finding(result, counts_as(Severity::kUnchecked));
  bool unchecked = incomplete;
  for (const results::Stage& stage : result.stages) {
    unchecked = unchecked || stage.verdict == Verdict::kUnchecked ||
                (has_waived_finding(stage) && !stage.why_unchecked.empty());
    if (stage.verdict == Verdict::kFail && result.first_bad_stage.empty())
      result.first_bad_stage = stage.name;
  }
  bool failed = any_finding(result, counts_as(Severity::kError));

  result.expected = spec.expected;
  for (const FindingKind kind : spec.expected) {
    if (incomplete) break;
    if (any_finding(result, [&](const results::Judged& judged) { return judged.finding.kind == kind; }))
      continue;
    result.notes.push_back(
        fmt::format("the case expects a finding of kind {}, but none was found", name_of(kind)));
    failed = true;
  }
  result.verdict = failed ? Verdict::kFail : unchecked ? Verdict::kUnchecked : Verdict::kPass;
}

}  // namespace flowverify::verify
