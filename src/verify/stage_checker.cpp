#include "verify/stage_checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "check/analysis.h"
#include "check/search.h"
#include "compare/writer_finder.h"
#include "fabric/lockstep.h"
#include "verify/activity.h"
#include "verify/capture.h"
#include "verify/help_trials.h"
#include "verify/joint_analysis.h"
#include "verify/trace_back.h"
#include "verify/verdicts.h"
#include "verify/waivers.h"

namespace flowverify::verify {

struct StageChecker::RankReport {
  Compared compared;
  std::vector<results::Capture> captures;
  Activity activity;
  FLOWVERIFY_FIELDS(compared, captures, activity)
};

namespace {

using results::Verdict;

// What a rank tells the others along with its trace.
enum RunFlag : uint32_t {
  kHasWrongOutput = 1,
  kNeedsWriters = 2,
  kHasReadUnwritten = 4,
};

// What rank 0 tells the others after each run of a stage.
struct NextRun {
  std::optional<Schedule> schedule;
  bool ends_search = false;  // then `schedule` is the one to report, unless that is the first
  FLOWVERIFY_FIELDS(schedule, ends_search)
};

// The stages after a faulty one mostly repeat its findings.
constexpr int kMostStagesTraced = 2;

// If so, the verdict depends on which lines wrote the wrong elements.
bool waives_mismatch_by_place(const cases::Case& spec) {
  return std::ranges::any_of(spec.waivers, [](const cases::Waiver& waiver) {
    return waiver.kind == FindingKind::kMismatch && (!waiver.file.empty() || waiver.line != 0);
  });
}

template <class T>
void move_to_end(std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

// Collective. Runs the program again to learn which statements wrote the wrong elements of its arguments.
void find_writers(const Executor& executor, const Execution& first_run,
                  std::vector<compare::Mismatch>& mismatches) {
  const cases::Launches arguments = cases::arguments_for(*first_run.program, executor.inputs);
  compare::WriterFinder finder(arguments, mismatches);
  interp::run(*first_run.program, arguments, executor.fabric,
              {.max_steps = executor.max_steps, .observer = &finder, .steering = first_run.steering});
  for (compare::Mismatch& mismatch : mismatches) {
    if (mismatch.argument != ir::kNone) finder.name_writers(*first_run.program, first_run.trace(), mismatch);
  }
}

// Each rank that takes part in a fault that counts fails.
std::vector<Verdict> verdicts_by_rank(const CheckedStage& stage, size_t ranks,
                                      const std::vector<compare::Mismatch>& mismatches) {
  if (stage.result.verdict != Verdict::kFail) return {};
  std::set<FindingKind> failing;
  bool checked = stage.run.finished() && stage.result.why_unchecked.empty();
  for (const results::Judged& judged : stage.result.findings) {
    const bool waived = judged.standing == results::Judged::Standing::kWaived;
    if (judged.severity == Severity::kError && !waived) failing.insert(judged.finding.kind);
    checked = checked && judged.severity != Severity::kUnchecked;
  }
  std::vector<Verdict> verdicts(ranks, checked ? Verdict::kPass : Verdict::kUnchecked);
  const auto fail = [&](FindingKind kind, int rank) {
    if (rank != ir::kNone && failing.contains(kind)) verdicts[rank] = Verdict::kFail;
  };
  for (const compare::Mismatch& mismatch : mismatches) fail(FindingKind::kMismatch, mismatch.rank);
  for (const check::Cause& cause : stage.causes) {
    for (const Site& site : cause.example.sites) fail(cause.example.kind, site.rank);
    for (const int32_t rank : cause.stuck) fail(cause.example.kind, rank);
    for (const auto& [one, other] : cause.ranks) {
      fail(cause.example.kind, one);
      fail(cause.example.kind, other);
    }
  }
  return verdicts;
}

// Where the search ended without a fault, says how far it went.
void conclude_search(const check::ScheduleSearch& search, bool may_sample, results::Stage& stage) {
  stage.schedules = {.explored = search.explored(), .complete = search.why_incomplete().empty()};
  if (stage.schedules.complete || stage.verdict != Verdict::kPass) return;
  stage.schedules.sampled = may_sample;
  if (may_sample) return;
  stage.why_unchecked =
      fmt::format("no fault in {} schedule{}, but {}; {}accept a sample with --sample", search.explored(),
                  search.explored() == 1 ? "" : "s", search.why_incomplete(),
                  search.is_over_budget() ? "raise --schedules, or " : "");
  if (!search.first_choice().empty()) stage.why_unchecked += ". The first choice is " + search.first_choice();
  stage.verdict = Verdict::kUnchecked;
}

}  // namespace

StageChecker::StageChecker(const cases::Case& spec, const cases::Plan& plan, const Options& options,
                           const cases::RankData& data, const Executor& executor, results::CaseData& kept)
    : spec_(spec),
      plan_(plan),
      options_(options),
      data_(data),
      executor_(executor),
      kept_(kept),
      outputs_(plan, data, options, kept) {}

CheckedStage StageChecker::check(const std::string& name, const std::shared_ptr<const ir::Program>& program) {
  fabric::Fabric& fabric = executor_.fabric;
  CheckedStage stage = check_schedule(name, program, {}, options_.explains);
  const bool is_baseline = outputs_.is_baseline(name);

  // Only rank 0 searches. It tells the others which schedule to run next, and in the end which one to report.
  check::ScheduleSearch search(plan_.schedules);
  Verdict worst = stage.result.verdict;
  std::optional<Schedule> worst_schedule;
  check::Choices choices = std::move(stage.choices);
  const auto choose_next = [&]() -> NextRun {
    search.add(std::move(choices));
    std::optional<trace::Steering> steering =
        worst == Verdict::kFail || !stage.run.finished() ? search.stop() : search.next();
    if (!steering) return {worst_schedule, true};
    return {Schedule{std::move(*steering), search.contended()}};
  };
  NextRun next;
  while (!(next = fabric::from_root(fabric, choose_next)).ends_search) {
    const Verdict verdict = try_schedule(stage, *next.schedule, is_baseline, choices).verdict;
    if (verdict == Verdict::kFail || (verdict == Verdict::kUnchecked && worst == Verdict::kPass)) {
      worst = verdict;
      worst_schedule = next.schedule;
    }
  }
  if (next.schedule) {
    if (is_baseline) outputs_.drop_baseline();
    stage = check_schedule(name, program, *next.schedule, options_.explains);
  }
  if (options_.explains && stage.has_bad_data && stages_traced_ < kMostStagesTraced &&
      trace_back({plan_, data_, executor_, stage.run, stage.mismatches, stage.all_mismatches},
                 stage.result.findings))
    ++stages_traced_;
  conclude_search(search, plan_.sample, stage.result);
  // What only a later stage has is a fault of the compiler, which no edit of the kernel is sure to mend.
  if (options_.explains && name == plan_.stages.front().name)
    add_tested_help(executor_, outputs_, stage.run, stage.causes, stage.result);
  return stage;
}

// Collective. Another schedule may rightly give other outputs than the first, so one of the baseline is
// compared with the goldens alone.
results::Stage StageChecker::try_schedule(const CheckedStage& first, const Schedule& schedule,
                                          bool is_baseline, check::Choices& choices) {
  const auto check_with = [&](StageChecker& checker) {
    return checker.check_schedule(first.result.name, first.run.program, schedule, false);
  };
  const auto check_afresh = [&] {
    Options options = options_;
    options.capture = Capture::kNone;
    results::CaseData unkept;
    StageChecker afresh(spec_, plan_, options, data_, executor_, unkept);
    return check_with(afresh);
  };
  CheckedStage tried = is_baseline ? check_afresh() : check_with(*this);
  choices = std::move(tried.choices);
  return std::move(tried.result);
}

CheckedStage StageChecker::check_schedule(const std::string& name,
                                          const std::shared_ptr<const ir::Program>& program,
                                          const Schedule& schedule, bool explains) {
  fabric::Fabric& fabric = executor_.fabric;
  compare::CallRecorder calls(*program);
  Capturer capturer(*program, kept_);
  std::vector<interp::Observer*> observers;
  if (plan_.stages.size() > 1) observers.push_back(&calls);
  if (options_.capture == Capture::kAll) observers.push_back(&capturer);
  CheckedStage stage{.run = executor_.run(program, std::move(observers), schedule.steering),
                     .result = {.name = name}};

  RankReport report{.captures = capturer.take(), .activity = activity_of(stage.run.outcome, *program, false)};
  if (baseline_is_wrong_ && fabric::any(fabric, outputs_.matches_goldens(stage.run) ? 0 : 1) == 0) {
    outputs_.drop_baseline();
    origins_ = {};
  }
  const bool is_baseline = !outputs_.has_baseline();
  if (stage.run.finished())
    report.compared = outputs_.check(name, stage.run, calls.finish(stage.run.trace()));
  std::vector<compare::Mismatch>& mismatches = report.compared.mismatches;

  const auto is_of_argument = [](const compare::Mismatch& mismatch) {
    return mismatch.argument != ir::kNone;
  };
  uint32_t flags = std::ranges::any_of(mismatches, is_of_argument) ? uint32_t{kHasWrongOutput} : 0;
  if (explains || (fabric.rank() == 0 && waives_mismatch_by_place(spec_))) flags |= kNeedsWriters;
  if (std::ranges::count(stage.run.trace().faults, FindingKind::kUninitializedRead, &trace::Fault::kind) > 0)
    flags |= kHasReadUnwritten;
  JointAnalysis joint = analyse_jointly(fabric, *program, stage.run.trace(), {schedule.contended, flags});
  flags = joint.flags;
  stage.causes = std::move(joint.analysis.causes);
  stage.choices = std::move(joint.analysis.choices);
  stage.simulated_nodes = joint.analysis.simulated_nodes;
  stage.has_bad_data = (flags & (kHasWrongOutput | kHasReadUnwritten)) != 0;
  const bool is_wrong = (flags & kHasWrongOutput) != 0;
  if (is_wrong && (flags & kNeedsWriters) != 0) find_writers(executor_, stage.run, mismatches);
  if (is_baseline) baseline_is_wrong_ = is_wrong;

  stage.mismatches = mismatches;
  std::vector<RankReport> reports = fabric::to_root(fabric, report);
  if (fabric.rank() == 0) assemble(std::move(reports), stage);
  return stage;
}

void StageChecker::assemble(std::vector<RankReport> reports, CheckedStage& stage) {
  results::Stage& result = stage.result;
  std::vector<compare::Mismatch> mismatches;
  std::vector<Activity> activities;
  std::set<int32_t> without_golden;
  std::vector<compare::Evidence> evidence;
  for (RankReport& report : reports) {
    activities.push_back(std::move(report.activity));
    move_to_end(report.compared.mismatches, mismatches);
    move_to_end(report.compared.rows, result.comparisons);
    move_to_end(report.captures, result.captures);
    move_to_end(report.compared.evidence, evidence);
    without_golden.insert(report.compared.without_golden.begin(), report.compared.without_golden.end());
    if (result.why_unchecked.empty()) result.why_unchecked = report.compared.incomparable;
  }
  record_activity(std::move(activities), result);
  if (stage.run.finished()) origins_.label_rows(*stage.run.program, result);
  if (!result.captures.empty()) record_operations(*stage.run.program, result);

  std::vector<Finding> findings = check::findings_for(stage.causes);
  part_waived_races(*stage.run.program, stage.causes, spec_.waivers, findings);
  std::vector<Finding> wrong_tensors = compare::merge_mismatches(mismatches);
  move_to_end(wrong_tensors, findings);
  check::note_consequences(findings);
  check::note_choices(stage.choices, stage.run.steering, findings);
  result.findings = judge_findings(std::move(findings), spec_, options_);

  const bool needs_goldens = !plan_.protocol_only && !plan_.optional_goldens;
  if (!stage.run.finished()) {
    if (has_waived_finding(result) || stage_verdict(result) == Verdict::kPass)
      result.why_unchecked = "the run did not end, so no output was compared";
  } else if (!without_golden.empty() && (needs_goldens || !data_.why_no_reference.empty())) {
    stage.lacks_goldens = true;
    result.why_unchecked = why_no_golden(without_golden);
  } else if ((needs_goldens || !evidence.empty()) && result.why_unchecked.empty() &&
             stage_verdict(result) != Verdict::kFail) {
    std::vector<std::string> names;
    names.reserve(plan_.arguments.size());
    for (const cases::Plan::Argument& argument : plan_.arguments) names.push_back(argument.name);
    result.why_unchecked = compare::why_nothing_is_proved(evidence, names);
  }
  result.verdict = stage_verdict(result);
  result.rank_verdicts = verdicts_by_rank(stage, reports.size(), mismatches);
  stage.all_mismatches = std::move(mismatches);
}

std::string StageChecker::why_no_golden(const std::set<int32_t>& outputs) const {
  std::vector<std::string_view> names;
  names.reserve(outputs.size());
  for (const int32_t output : outputs) names.push_back(plan_.arguments[output].name);
  const auto left =
      std::ranges::find_if(outputs, [&](int32_t output) { return data_.left_by_reference[output]; });
  const std::string cause =
      !data_.why_no_reference.empty() ? data_.why_no_reference
      : left != outputs.end()
          ? fmt::format("the reference wrote no element of {} on any rank", plan_.arguments[*left].name)
          : "give one, or use --protocol-only";
  return fmt::format("no golden for {}: {}", fmt::join(names, ", "), cause);
}

std::vector<results::CaseData::Output> StageChecker::outputs_of(const Execution& run) const {
  std::vector<results::CaseData::Output> outputs;
  for (int launch = 0; launch < plan_.launches; ++launch) {
    for (size_t i = 0; i < plan_.arguments.size(); ++i) {
      if (!outputs_.is_output(*run.program, i)) continue;
      outputs.push_back({plan_.arguments[i].name, launch, run.arguments[launch][i]});
    }
  }
  return outputs;
}

results::Stage unsupported_stage(const std::string& name, const ir::Program& program) {
  constexpr size_t kMostSites = 4;
  results::Stage stage{.name = name, .verdict = Verdict::kUnchecked};
  std::map<std::string_view, size_t> positions;
  for (const ir::Unsupported& item : program.unsupported) {
    const auto [position, is_new] = positions.try_emplace(item.what, stage.findings.size());
    if (is_new) stage.findings.push_back({{FindingKind::kUnsupported, item.what}, Severity::kUnchecked});
    std::vector<Site>& sites = stage.findings[position->second].finding.sites;
    const Site site{.file = program.files[item.where.file],
                    .line = item.where.line,
                    .calls = ir::describe_calls(program, item.where)};
    const auto is_here = [&](const Site& old) {
      return old.line == site.line && old.file == site.file && old.calls == site.calls;
    };
    if (sites.size() < kMostSites && std::none_of(sites.begin(), sites.end(), is_here)) sites.push_back(site);
  }
  return stage;
}

}  // namespace flowverify::verify
