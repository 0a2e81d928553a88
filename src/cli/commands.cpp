#include "cli/commands.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/suggest.h"
#include "cases/plan.h"
#include "cases/select_cases.h"
#include "frontend/listing.h"
#include "replay/replay.h"
#include "results/reader.h"
#include "verify/run_job.h"

namespace flowverify::cli {
namespace {

// Where the item of that name is, among things that have a `name`.
template <class Item>
int position_of(const std::vector<Item>& items, const std::string& name, std::string_view what) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Item& item : items) names.push_back(item.name);
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  if (name.empty()) refuse("choose one with --{}: {}", what, fmt::join(names, ", "));
  const std::string hint = did_you_mean(name, names);
  refuse("there is no {} '{}'{}", what, name,
         hint.empty() ? fmt::format("; there are {}", fmt::join(names, ", ")) : hint);
}

}  // namespace

Status status_of(results::Verdict verdict) {
  if (verdict == results::Verdict::kPass) return Status::kPassed;
  return verdict == results::Verdict::kFail ? Status::kFailed : Status::kUnchecked;
}

Status status_of(const results::Results& results) {
  return verify::has_bad_input(results) ? Status::kBadInput : status_of(results.verdict);
}

Status report_command(const Arguments& arguments) {
  // If the results are lost, an earlier report is all that is left of them. So a refusal here removes
  // nothing.
  const results::Reader reader(arguments.results_file);
  const results::Results results = reader.results();
  report::check_request(arguments.reports, report::outlines_of(results));
  report::remove_earlier_reports(arguments.reports);
  for (const results::Case& stored : results.cases) report::print_case(stored);
  report::write_files(results, &reader, arguments.reports);
  report::print_summary(results);
  return status_of(results);
}

Status print_command(const Arguments& arguments) {
  const auto cases =
      cases::select_cases(arguments.options.selection, arguments.ranks > 0 ? arguments.ranks : kUsualRanks);
  const cases::Case& spec = cases[cases.size() == 1 ? 0 : position_of(cases, "", "case")];
  if (!spec.error.empty()) throw InputError(spec.error);
  const cases::OpenCase opened = cases::open_case(spec, arguments.options.rule);
  // A stage that is not modelled is printed too, since its listing names what it lacks.
  std::vector<cases::Plan::Stage> stages = opened.plan.stages;
  for (const cases::Plan::Stage& skipped : opened.plan.skipped) {
    if (skipped.unmodelled) stages.push_back(skipped);
    if (skipped.name == arguments.stage && !skipped.recorded)
      cases::refuse_unrecorded_stage(spec, skipped.name);
  }
  const int stage = arguments.stage.empty() ? 0 : position_of(stages, arguments.stage, "stage");
  const std::optional<ir::Program> program = opened.stages->advance_to(stages[stage].position);
  report::print_text(frontend::listing_of(program.value_or(ir::Program{})));
  return Status::kPassed;
}

Status replay_command(const Arguments& arguments) {
  const results::Reader reader(arguments.results_file);
  const results::Results results = reader.results();
  const std::vector<std::string>& named = arguments.options.selection.cases;
  const int index = named.empty() && results.cases.size() == 1
                        ? 0
                        : position_of(results.cases, named.empty() ? "" : named[0], "case");
  const results::Case& stored = results.cases[index];
  if (stored.stages.empty()) refuse("{} was not run: {}", stored.name, stored.input_error);
  const std::string& name = arguments.stage.empty() ? stored.first_bad_stage : arguments.stage;
  if (std::ranges::count(stored.skipped_stages, name, &results::SkippedStage::name) > 0)
    refuse("stage {} of {} was not checked, so it cannot be replayed", name, stored.name);
  const results::Stage& stage = stored.stages[name.empty() ? 0 : position_of(stored.stages, name, "stage")];
  if (arguments.rank >= stored.ranks) refuse("{} has ranks 0 to {}", stored.name, stored.ranks - 1);

  const replay::Replayed replayed = replay::replay_rank(reader, results, index, stage, arguments.rank);
  if (stage.verdict != results::Verdict::kPass) {
    report::print_case({.name = stored.name,
                        .ranks = stored.ranks,
                        .verdict = stage.verdict,
                        .first_bad_stage = stage.verdict == results::Verdict::kFail ? stage.name : "",
                        .sources = stored.sources,
                        .stages = {{.name = stage.name,
                                    .verdict = stage.verdict,
                                    .why_unchecked = stage.why_unchecked,
                                    .findings = stage.findings}}});
  }
  for (const std::string& difference : replayed.differences)
    report::print_text(fmt::format("error: {}\n", difference));
  report::print_text(
      fmt::format("replayed rank {} of {} at stage {}: {} of {} stored tensors came out the same\n",
                  arguments.rank, stored.name, stage.name, replayed.same, replayed.compared));
  return replayed.differences.empty() ? status_of(stage.verdict) : Status::kFailed;
}

}  // namespace flowverify::cli
