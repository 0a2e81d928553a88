#include "verify/explore/explore.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "verify/explore/shrink.h"
#include "verify/explore/wording.h"
#include "verify/shell_command.h"
#include "verify/stopwatch.h"
#include "verify/verdicts.h"

namespace flowverify::verify {
namespace {

// The default search. Its work is about three seconds of one core, so a large case gets fewer runs.
constexpr Budget kDefaultBudget{.runs = 200, .work = 1.6e6, .sure_runs = 1};
constexpr Budget kShrinkingBudget{.runs = 200, .work = 2 * kDefaultBudget.work, .sure_runs = 4};

// What a search leaves on rank 0.
struct Explored {
  results::Exploration report;
  std::optional<cases::Case> trigger;  // the case that shows what was found
  std::string why_unchecked;           // some size that the kernel declares could not be tried
};

std::string with_clause(const std::string& text, const std::string& clause) {
  return text.empty() ? clause : text + "; " + clause;
}

// A recording holds what its host decided, such as a grid, and that may have come from the inputs.
std::string holds_for_every_input(const cases::Case& spec) {
  return fmt::format("no input steers the kernel, so its protocol holds for every input{}",
                     spec.source.front_end->self_contained ? " of the recorded launches" : "");
}

void describe_found(const Searched& searched, const Trial& shrunk, SearchSpace& space, Explored& explored) {
  explored.trigger = space.case_of(shrunk);
  explored.report.trigger = describe_trigger(shrunk, *space.variant(shrunk.sizes));
  explored.report.summary = fmt::format("its own inputs pass, and the search found this in {} more run{}",
                                        searched.runs, searched.runs == 1 ? "" : "s");
  if (shrunk.sizes.ranks < space.own_sizes().ranks)
    explored.report.summary += fmt::format(" on {} ranks", space.own_sizes().ranks);
}

// Whether each stage passed on every schedule, with nothing waived.
bool is_proved(const results::Case& result) {
  return !is_sampled(result) && std::ranges::all_of(result.stages, [](const results::Stage& stage) {
    return stage.verdict == results::Verdict::kPass && !has_waived_finding(stage);
  });
}

// Returns false, and says why in the report, if there is nothing to search or no search is wanted.
bool calls_for_search(const cases::Case& spec, const results::Case& own, const SearchSpace& space,
                      results::Exploration& report) {
  if (space.own().inputs.empty() && space.parameters().empty()) {
    report.every_input = space.own().fixed.empty() && is_proved(own);
    if (report.every_input) report.summary = holds_for_every_input(spec);
  } else if (!spec.trigger.empty()) {
    report.summary = "a trigger was given, so no other input or size was tried";
  } else if (spec.explore == 0) {
    report.summary = "the search for a trigger is off, so only one input and size was tried";
  } else {
    return true;
  }
  return false;
}

// Whether a trial only shows again why the case's own run is unchecked. That needs no trigger, and the search
// goes on, since it may yet find an error.
bool repeats_own_finding(const Attempt& attempt, const results::Case& own) {
  const auto is_repeated = [&](const results::Judged& judged) {
    const std::vector<Site>& sites = judged.finding.sites;
    return judged.severity == Severity::kUnchecked && judged.finding.kind == attempt.kind &&
           (sites.empty() ? attempt.lines.empty()
                          : std::ranges::count(attempt.lines, sites.front().line) > 0);
  };
  return attempt.ending == Attempt::Ending::kUnchecked &&
         std::ranges::any_of(own.stages, [&](const results::Stage& stage) {
           return std::ranges::any_of(stage.findings, is_repeated);
         });
}

void lead_search(const cases::Case& spec, const results::Case& own, double own_work, SearchSpace& space,
                 TrialRunner& runner, Explored& explored) {
  const RunTrial run = [&](const Trial& trial) {
    Attempt attempt = runner.run(trial, space.variant(trial.sizes));
    spdlog::trace("trial with {}: ending {}, work {}", key_of(trial), static_cast<int>(attempt.ending),
                  attempt.work);
    if (repeats_own_finding(attempt, own)) attempt.ending = Attempt::Ending::kPassed;
    return attempt;
  };
  const Searched searched =
      search_for_trigger(space, run, spec.explore ? Budget{*spec.explore} : kDefaultBudget, own_work);
  explored.report.runs = searched.runs;
  explored.report.dropped = searched.dropped;
  if (searched.trigger)
    return describe_found(searched, shrink(*searched.trigger, space, run, kShrinkingBudget), space, explored);
  explored.report.summary = describe_fruitless_search(searched);
  explored.why_unchecked = space.first_refusal();
}

// For a part of the search that rank 0 takes by itself.
void unless_refused(Explored& explored, const std::function<void()>& part) {
  try {
    part();
  } catch (const InputError& error) {
    explored = {.why_unchecked = fmt::format("the search for a trigger could not go on: {}", error.what())};
  }
}

// Collective. Only rank 0 has a `space`.
void explore(const cases::Case& spec, const Options& options, CaseOutcome& own, fabric::Fabric& fabric,
             std::optional<SearchSpace>& space, Explored& explored) {
  const std::vector<int64_t> work = fabric::to_root(fabric, own.work);
  TrialRunner runner(spec, options, fabric, own.coverage, own.last_is_covered);
  if (!space) return runner.follow();
  unless_refused(explored, [&] {
    lead_search(spec, own.result, std::accumulate(work.begin(), work.end(), 0.0), *space, runner, explored);
  });
  runner.dismiss();
}

std::string command_for_trigger(const cases::Case& own, const cases::Case& trigger, Options options) {
  cases::Selection& selection = options.selection;
  selection.parameters.insert(selection.parameters.end(),
                              trigger.parameters.begin() + std::ssize(own.parameters),
                              trigger.parameters.end());
  selection.trigger = trigger.trigger;
  selection.protocol_only = selection.protocol_only || trigger.protocol_only != own.protocol_only;
  return command_for(trigger, options);
}

// Collective. Takes the case that the search has found through all its stages, to explain and blame it. Its
// result replaces `result` and `kept`, unless it passes after all.
bool show_trigger(const cases::Case& trigger, int ranks, const Options& options, fabric::Fabric& fabric,
                  results::CaseData& kept, results::Case& result) {
  fabric::SubsetFabrics subsets(fabric);
  results::CaseData its_kept;
  results::Case its_result;
  if (fabric::Fabric* own = subsets.first(ranks))
    its_result = run_case(trigger, options, *own, its_kept).result;
  const bool shows = fabric::from_root(fabric, [&] {
    return its_result.input_error.empty() &&
           std::ranges::any_of(its_result.stages, [](const results::Stage& stage) {
             return stage.verdict != results::Verdict::kPass;
           });
  });
  subsets.close();
  if (!shows) return false;
  kept = std::move(its_kept);
  result = std::move(its_result);
  return true;
}

void leave_unchecked(const std::string& why, results::Case& result) {
  const auto stage = std::ranges::find(result.stages, results::Verdict::kPass, &results::Stage::verdict);
  if (stage == result.stages.end()) return;
  stage->why_unchecked = why;
  stage->verdict = results::Verdict::kUnchecked;
  result.verdict = std::max(result.verdict, stage->verdict);
}

// Collective. Puts what the search has run and found into the case's result.
void take_in_search(const cases::Case& spec, const Options& options, CaseOutcome& own, fabric::Fabric& fabric,
                    results::CaseData& kept, Explored& explored) {
  const cases::Case& trigger = explored.trigger ? *explored.trigger : spec;
  const auto [ranks, runs] = fabric::from_root(
      fabric, [&] { return std::pair(explored.trigger ? trigger.ranks : 0, explored.report.runs); });
  if (runs > 0) own.result.coverage = own.coverage.merge(fabric);
  if (ranks > 0 && show_trigger(trigger, ranks, options, fabric, kept, own.result)) {
    if (fabric.rank() == 0) own.result.command = command_for_trigger(spec, trigger, options);
  } else if (explored.trigger) {
    explored.why_unchecked = fmt::format("a run of the search failed, but not when it was run by itself: {}",
                                         std::exchange(explored.report.trigger, ""));
  }
}

}  // namespace

results::Case run_and_explore(const cases::Case& spec, const Options& options, fabric::Fabric& fabric,
                              results::CaseData& kept, const StageStarts& stage_starts) {
  const Stopwatch watch;
  CaseOutcome own = run_case(spec, options, fabric, kept, stage_starts);
  results::Case& result = own.result;
  std::optional<SearchSpace> space;
  Explored explored;
  const bool searches = fabric::from_root(fabric, [&] {
    if (!result.input_error.empty() || !result.first_bad_stage.empty() || own.programs.empty()) return false;
    unless_refused(explored, [&] {
      space.emplace(spec, Variant{std::move(own.plan), std::move(own.programs), std::move(own.shapes)});
    });
    return space && calls_for_search(spec, result, *space, explored.report);
  });
  if (searches) {
    explore(spec, options, own, fabric, space, explored);
    take_in_search(spec, options, own, fabric, kept, explored);
  }
  results::Exploration& report = explored.report;
  if (space && !explored.trigger && !space->own().fixed.empty())
    report.summary = with_clause(report.summary, describe_fixed_inputs(space->own()));
  if (!explored.why_unchecked.empty()) leave_unchecked(explored.why_unchecked, result);
  result.exploration = std::move(report);
  result.seconds = watch.seconds();
  return std::move(result);
}

}  // namespace flowverify::verify
