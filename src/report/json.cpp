#include <nlohmann/json.hpp>

#include <algorithm>

#include "report/coverage.h"
#include "report/digest.h"
#include "report/skipped_stages.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

using Ordered = nlohmann::ordered_json;

Ordered text_or_null(const std::string& text) { return text.empty() ? Ordered() : Ordered(text); }

Ordered site_json(const Site& site) {
  return {{"rank", site.rank},       {"file", site.file},   {"line", site.line},
          {"context", site.context}, {"agent", site.agent}, {"calls", site.calls}};
}

Ordered finding_json(const results::Judged& judged) {
  using Standing = results::Judged::Standing;
  Ordered sites = Ordered::array();
  for (const Site& site : judged.finding.sites) sites.push_back(site_json(site));
  return {{"kind", name_of(judged.finding.kind)},
          {"severity", name_of(judged.severity)},
          {"message", judged.finding.message},
          {"sites", std::move(sites)},
          {"notes", judged.finding.notes},
          {"expected", judged.standing == Standing::kExpected},
          {"waived", judged.standing == Standing::kWaived ? Ordered(judged.reason) : Ordered()}};
}

Ordered stage_json(const results::Case& owner, const results::Stage& stage) {
  Ordered rms = Ordered::object();
  for (const results::OverallError& error : overall_errors(stage_that_ran(owner, stage)))
    rms[error.tensor] = error.rms;
  Ordered findings = Ordered::array();
  for (const results::Judged& judged : stage.findings) findings.push_back(finding_json(judged));
  const results::Schedules& schedules = schedules_of(owner, stage);
  return {{"name", stage.name},
          {"verdict", name_of(stage.verdict)},
          {"sampled", schedules.sampled},
          {"schedules", {{"explored", schedules.explored}, {"complete", schedules.complete}}},
          {"findings", std::move(findings)},
          {"why_unchecked", text_or_null(stage.why_unchecked)},
          {"rms", std::move(rms)},
          {"same_as", text_or_null(stage.same_as)},
          {"changed_nothing", stage.changed_nothing},
          {"seconds", stage.seconds}};
}

Ordered blame_json(const results::Blame& blame) {
  return {{"last_good_stage", text_or_null(blame.last_good_stage)},
          {"body", text_or_null(blame.body)},
          {"call", blame.call < 0 ? Ordered() : Ordered(blame.call)},
          {"operation", text_or_null(blame.operation)},
          {"site", blame.site.file.empty() ? Ordered() : site_json(blame.site)},
          {"detail", text_or_null(blame.detail)},
          {"changes", blame.changes}};
}

Ordered exploration_json(const results::Exploration& exploration) {
  return {{"runs", exploration.runs},
          {"dropped", exploration.dropped},
          {"every_input", exploration.every_input},
          {"summary", text_or_null(exploration.summary)},
          {"trigger", text_or_null(exploration.trigger)}};
}

Ordered coverage_json(const results::Case& owner) {
  if (owner.coverage.lines.empty()) return {};
  const Sources sources(owner);
  Ordered gaps = Ordered::array();
  for (const Gap& gap : gaps_of(owner.coverage)) {
    gaps.push_back({{"file", gap.file},
                    {"line", gap.line},
                    {"source", trimmed_line(sources, gap.file, gap.line)},
                    {"kind", gap.is_branch ? "branch" : "lines"},
                    {"never_ran",
                     gap.first_missed > 0 ? Ordered::array({gap.first_missed, gap.last_missed}) : Ordered()},
                    {"protocol", gap.in_protocol},
                    {"constant", gap.constant},
                    {"message", gap.message}});
  }
  const CoverageTotals totals = totals_of(owner.coverage);
  return {{"lines", totals.lines},
          {"lines_run", totals.lines_run},
          {"branches", totals.branches},
          {"branches_taken", totals.branches_taken},
          {"gaps", std::move(gaps)}};
}

Ordered case_json(const results::Case& each) {
  Ordered stages = Ordered::array();
  for (const results::Stage& stage : each.stages) stages.push_back(stage_json(each, stage));
  Ordered skipped = Ordered::array();
  for (const results::SkippedStage& stage : each.skipped_stages)
    skipped.push_back({{"name", stage.name}, {"recorded", stage.recorded}, {"unmodelled", stage.unmodelled}});
  Ordered expected = Ordered::array();
  for (const FindingKind kind : each.expected) expected.push_back(name_of(kind));
  return {{"name", each.name},
          {"ranks", each.ranks},
          {"verdict", name_of(each.verdict)},
          {"sampled", is_sampled(each)},
          {"first_bad_stage", text_or_null(each.first_bad_stage)},
          {"suspect_passes", suspect_passes_of(each).names},
          {"blame", each.blame ? blame_json(*each.blame) : Ordered()},
          {"input_error", text_or_null(each.input_error)},
          {"expect", std::move(expected)},
          {"notes", each.notes},
          {"command", each.command},
          {"runs", runs_made(each)},
          {"exploration", exploration_json(each.exploration)},
          {"coverage", coverage_json(each)},
          {"seconds", each.seconds},
          {"stages", std::move(stages)},
          {"skipped_stages", std::move(skipped)}};
}

}  // namespace

std::string json_report(const results::Results& results) {
  Ordered cases = Ordered::array();
  for (const results::Case& each : results.cases) cases.push_back(case_json(each));
  Ordered settings = Ordered::object();
  for (const results::Setting& setting : results.settings) settings[setting.name] = setting.value;
  Ordered skipped = Ordered::array();
  for (const results::Skipped& each : results.skipped)
    skipped.push_back({{"name", each.name}, {"reason", each.reason}});
  const Ordered report{{"verdict", name_of(results.verdict)},
                       {"seconds", results.seconds},
                       {"settings", std::move(settings)},
                       {"cases", std::move(cases)},
                       {"sampled", std::ranges::any_of(results.cases, results::is_sampled)},
                       {"skipped", std::move(skipped)},
                       {"warnings", results.warnings}};
  return report.dump(2, ' ', /*ensure_ascii=*/false, Ordered::error_handler_t::replace) + '\n';
}

}  // namespace flowverify::report
