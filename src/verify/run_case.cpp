#include "verify/run_case.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/error.h"
#include "fabric/lockstep.h"
#include "frontend/listing.h"
#include "verify/activity.h"
#include "verify/explore/work.h"
#include "verify/find_blame.h"
#include "verify/partial_goldens.h"
#include "verify/prints/run_prints.h"
#include "verify/relaunch.h"
#include "verify/replay_data.h"
#include "verify/same_inputs.h"
#include "verify/stage_checker.h"
#include "verify/stage_reader.h"
#include "verify/stopwatch.h"
#include "verify/verdicts.h"

namespace flowverify::verify {
namespace {

using results::Verdict;

// What rank 0 tells the others of the next stage.
struct Announcement {
  int32_t same_as = ir::kNone;  // among the stages asked for
  bool unsupported = false;
  bool has_inspected = false;  // whether the front end found anything by itself
  Bytes program;               // without its provenance, if it is to be run
  PrintPlan prints;
  FLOWVERIFY_FIELDS(same_as, unsupported, has_inspected, program, prints)
};

// Collective. Timelines are too bulky to keep for every stage, and a very long one is kept only if `always`.
void add_timelines(fabric::Fabric& fabric, const Execution& run, bool always, results::Stage& stage) {
  constexpr size_t kMostEvents = 400'000;  // of all ranks together
  const bool too_long = !always && run.trace().events.size() * fabric.size() > kMostEvents;
  const bool is_cut_short = run.trace().ending == trace::Ending::kCutShort;
  if (fabric::any(fabric, too_long || is_cut_short ? 1 : 0) != 0) return;
  for (Activity& activity : fabric::to_root(fabric, activity_of(run.outcome, *run.program, true))) {
    stage.timelines.push_back(std::move(activity.timeline).value_or(results::Timeline{}));
  }
  if (fabric.rank() == 0 && stage.operations.empty()) record_operations(*run.program, stage);
}

// Tells the user if the case ran on fewer ranks than were offered. If that left its protocol untried, no
// stage may pass.
void note_fewer_ranks(const cases::Case& spec, results::Case& result) {
  bool said = spec.why_fewer.empty();
  for (results::Stage& stage : result.stages) {
    if (!spec.protocol_untried || stage.verdict != Verdict::kPass) continue;
    stage.verdict = Verdict::kUnchecked;
    stage.why_unchecked = spec.why_fewer;
    said = true;
  }
  if (!said) result.notes.push_back(spec.why_fewer);
}

std::vector<results::SkippedStage> skipped_stages_of(const cases::Plan& plan) {
  std::vector<results::SkippedStage> skipped;
  skipped.reserve(plan.skipped.size());
  for (const cases::Plan::Stage& stage : plan.skipped)
    skipped.push_back({stage.name, static_cast<int32_t>(stage.position), stage.recorded, stage.unmodelled});
  return skipped;
}

// Takes a case through its stages. Every rank does, and rank 0 also reads them and keeps the results.
class CaseRun {
 public:
  CaseRun(const cases::Case& spec, const Options& options, cases::OpenCase opened, fabric::Fabric& fabric,
          results::CaseData& kept, CaseOutcome& outcome)
      : spec_(spec),
        options_(options),
        plan_(std::move(opened.plan)),
        stages_(std::move(opened.stages)),
        fabric_(fabric),
        kept_(kept),
        outcome_(outcome),
        result_(outcome.result),
        reader_(is_root() ? std::make_unique<StageReader>(*stages_, plan_.stages, options) : nullptr),
        data_(cases::load_data(plan_, fabric, options.max_steps)),
        executor_{fabric, data_.inputs, options.max_steps, data_.golden_elements},
        checker_(spec, plan_, options, data_, executor_, kept),
        later_launches_(spec, plan_, data_, options, fabric),
        same_inputs_(same_inputs_warning(plan_, data_.inputs, fabric)),
        replay_data_(spec) {}

  void run(const StageStarts& stage_starts) {
    result_.notes = notes_on_partial_goldens(plan_, data_, fabric_);
    result_.notes.insert(result_.notes.end(), plan_.notes.begin(), plan_.notes.end());
    const int count = static_cast<int>(plan_.stages.size());
    for (int index = 0; index < count; ++index) {
      const std::string& name = plan_.stages[index].name;
      if (stage_starts) stage_starts(name, index, count);
      const Stopwatch watch;
      take_stage(index);
      result_.stages.back().seconds = watch.seconds();
      spdlog::trace("stage {} took {:.3f} s", name, watch.seconds());
    }
    if (last_run_ && !has_timelines_)
      add_timelines(fabric_, *last_run_, options_.every_row, result_.stages[last_index_]);
    if (options_.capture == Capture::kAll || (failed_ && options_.capture != Capture::kNone))
      keep_for_replay();
    result_.coverage = outcome_.coverage.merge(fabric_);
    for (const Tensor& input : data_.inputs.front()) outcome_.shapes.push_back(input.view.shape);
    outcome_.work = work_of_data(data_) + work_of_programs_[0] + work_of_programs_[1];
    if (has_unfinished_run_) outcome_.programs.clear();
    outcome_.plan = std::move(plan_);
  }

 private:
  bool is_root() const { return fabric_.rank() == 0; }

  void take_stage(int index) {
    StageReader::Item item;
    Announcement next = fabric::from_root(fabric_, [&] {
      item = reader_->next();
      const bool unsupported = item.program && !item.program->unsupported.empty();
      return Announcement{item.same_as, unsupported, !item.inspected.empty(),
                          unsupported ? Bytes() : std::move(item.encoded), std::move(item.prints)};
    });
    if (next.same_as != ir::kNone) {
      repeat_stage(plan_.stages[index].name, next.same_as);
    } else {
      take_new_program(index, next, item);
    }
    if (options_.capture == Capture::kAll)
      record_probes(std::move(item.probed), executor_, kept_, result_.stages.back());
    result_.stages.back().changed_nothing = item.changed_nothing;
    findings_of_run_.push_back(result_.stages.back().findings);
    if (next.has_inspected) add_inspected(index, std::move(item.inspected));
    run_prints(next.prints, executor_, options_.saves, last_run_ && last_run_->finished(), result_);
  }

  void take_new_program(int index, Announcement& next, StageReader::Item& item) {
    const std::string& name = plan_.stages[index].name;
    std::move(item.sources.begin(), item.sources.end(), std::back_inserter(result_.sources));
    if (is_root()) files_of_[index] = std::move(item.files);
    if (next.unsupported) {
      return result_.stages.push_back(is_root() ? unsupported_stage(name, *item.program)
                                                : results::Stage{.name = name});
    }
    const auto program =
        is_root() ? item.program : std::make_shared<ir::Program>(decode<ir::Program>(next.program));
    next.program = Bytes();
    if (options_.capture == Capture::kAll)
      program->provenance = fabric::from_root(fabric_, [&] { return program->provenance; });
    run_stage(index, program);
  }

  void repeat_stage(const std::string& name, int original) {
    const results::Stage& earlier = result_.stages[original];
    results::Stage stage{.name = name,
                         .rank_verdicts = earlier.rank_verdicts,
                         .findings = findings_of_run_[original],
                         .schedules = earlier.schedules,
                         .same_as = earlier.name};
    // A repeat of a stage that lacked goldens is still checked: later stages are compared with the first, and
    // this one equals it.
    if (original != lacks_goldens_) stage.why_unchecked = earlier.why_unchecked;
    stage.verdict = stage_verdict(stage);
    kept_.repeat_outputs(name, earlier.name);
    result_.stages.push_back(std::move(stage));
  }

  void run_stage(int index, const std::shared_ptr<const ir::Program>& program) {
    last_run_.reset();
    // A compiler's later stages have the first one's lines, but move and copy them, so they are not counted.
    CoverageTally* coverage = outcome_.coverage.has_source_of(*program) ? nullptr : &outcome_.coverage;
    executor_.coverage = coverage;
    CheckedStage stage = checker_.check(plan_.stages[index].name, program);
    executor_.coverage = nullptr;
    if (stage.run.steering.departure)
      result_.settings.push_back({kSteeringSetting + stage.result.name, to_text(stage.run.steering)});
    if (stage.lacks_goldens) lacks_goldens_ = index;
    if (moves_data_between_ranks(stage.result)) add_warning(same_inputs_, stage.result);
    if (plan_.tries_later_launches && stage.run.finished()) try_later_launches(stage, coverage);
    const auto [fails, schedules] = fabric::from_root(fabric_, [&] {
      return std::pair(stage.result.verdict == Verdict::kFail, stage.result.schedules.explored);
    });
    keep_for_search(stage, schedules, coverage != nullptr);
    if (options_.capture >= Capture::kOutputs || (fails && options_.capture == Capture::kFailures)) {
      kept_.add_outputs(stage.result.name, checker_.outputs_of(stage.run));
    }
    const bool first_to_fail = fails && !failed_;
    has_timelines_ = index == 0 || first_to_fail;
    if (has_timelines_) add_timelines(fabric_, stage.run, options_.every_row, stage.result);
    if (first_to_fail) explain_failure(index, stage);
    if (!failed_ && stage.run.finished()) {
      last_good_ = program;
      last_good_index_ = index;
    }
    result_.stages.push_back(std::move(stage.result));
    last_run_ = std::move(stage.run);
    last_index_ = index;
  }

  // Collective. What the front end found comes first, since it is nearer the cause than what a run shows.
  void add_inspected(int index, std::vector<Finding> findings) {
    results::Stage& stage = result_.stages[index];
    const results::Stage own{.findings = judge_findings(std::move(findings), spec_, options_)};
    stage.findings.insert(stage.findings.begin(), own.findings.begin(), own.findings.end());
    stage.verdict = stage_verdict(stage);
    // Every rank has the same program, so none is spared.
    if (stage_verdict(own) != Verdict::kPass) stage.rank_verdicts.clear();
    if (fabric::any(fabric_, stage_verdict(own) == Verdict::kFail ? 1 : 0) == 0 ||
        std::exchange(failed_, true))
      return;
    first_bad_index_ = index;
    if (!is_root() || index == 0) return;
    const std::vector<Site>& sites = first_error(own).sites;
    result_.blame = {.last_good_stage = result_.stages[index - 1].name,
                     .site = sites.empty() ? Site{} : sites.front()};
  }

  // Collective. A surplus of signals is no reason not to try them, since they show whether it is only credit.
  void try_later_launches(CheckedStage& stage, CoverageTally* coverage) {
    std::vector<results::Judged>& findings = stage.result.findings;
    const auto is_leftover = [](const results::Judged& judged) {
      return judged.finding.kind == FindingKind::kLeftoverSignal;
    };
    results::Stage rest{.findings = findings};
    std::erase_if(rest.findings, is_leftover);
    if (fabric::any(fabric_, stage_verdict(rest) == Verdict::kFail ? 1 : 0) != 0) return;
    const LaterLaunches::Outcome later =
        later_launches_.check(stage.result.name, stage.run.program, coverage);
    if (later.leave_no_signals) {
      findings = std::move(rest.findings);
      stage.result.verdict = stage_verdict(stage.result);
      stage.result.rank_verdicts.clear();
    }
    add_warning(later.warning, stage.result);
    if (!later.note.empty() && stage.result.schedules.complete) result_.notes.push_back(later.note);
  }

  void keep_for_search(const CheckedStage& stage, int64_t schedules, bool is_covered) {
    const size_t position = outcome_.programs.empty() ? 0 : 1;
    outcome_.programs.resize(position);
    outcome_.programs.push_back(stage.run.program);
    outcome_.last_is_covered = is_covered;
    work_of_programs_[position] = work_of_run(stage, schedules);
    has_unfinished_run_ = has_unfinished_run_ || !stage.run.finished();
  }

  void add_warning(const std::optional<Finding>& warning, results::Stage& stage) const {
    if (!warning || !is_root()) return;
    stage.findings.push_back(judge_findings({*warning}, spec_, options_).front());
    stage.verdict = stage_verdict(stage);
  }

  void explain_failure(int index, CheckedStage& bad) {
    failed_ = true;
    first_bad_index_ = index;
    if (is_root() && bad.result.operations.empty()) record_operations(*bad.run.program, bad.result);
    if (!last_good_) return;
    result_.blame = find_blame(executor_, plan_, last_good_, bad);
    if (!is_root()) return;
    // The stage just before may be a repeat of the one that ran.
    results::Stage& good = result_.stages[last_good_index_];
    results::Stage& previous = result_.stages.back().same_as == good.name ? result_.stages.back() : good;
    result_.blame->last_good_stage = previous.name;
    good.listing = frontend::listing_of(*last_good_);
    bad.result.listing = frontend::listing_of(*bad.run.program);
  }

  void keep_for_replay() {
    replay_data_.keep_inputs(plan_, data_.inputs, fabric_, kept_, result_);
    fabric::on_every_rank(fabric_, [&] {
      for (const auto& [index, files] : files_of_) {
        const bool explains_failure = index == 0 || index == last_good_index_ || index == first_bad_index_;
        if (explains_failure || options_.capture == Capture::kAll)
          replay_data_.keep_stage(plan_.stages[index].name, files, *stages_, result_);
      }
    });
    if (is_root()) replay_data_.keep_settings(options_.max_steps, result_);
  }

  const cases::Case& spec_;  // on rank 0
  const Options& options_;
  cases::Plan plan_;                                // until the run ends
  const std::unique_ptr<frontend::Stages> stages_;  // on rank 0
  fabric::Fabric& fabric_;
  results::CaseData& kept_;
  CaseOutcome& outcome_;
  results::Case& result_;
  const std::unique_ptr<StageReader> reader_;  // on rank 0
  const cases::RankData data_;
  Executor executor_;
  StageChecker checker_;
  LaterLaunches later_launches_;
  const std::optional<Finding> same_inputs_;  // on rank 0
  ReplayData replay_data_;

  // Indices are among the stages asked for.
  std::map<int, std::vector<std::string>> files_of_;
  std::vector<std::vector<results::Judged>> findings_of_run_;  // by stage, without what inspection found
  int lacks_goldens_ = ir::kNone;

  std::optional<Execution> last_run_;
  int last_index_ = ir::kNone;
  bool has_timelines_ = false;
  std::shared_ptr<const ir::Program> last_good_;
  int last_good_index_ = ir::kNone;
  int first_bad_index_ = ir::kNone;
  bool failed_ = false;
  std::array<int64_t, 2> work_of_programs_{};  // of those in `outcome_`
  bool has_unfinished_run_ = false;
};

}  // namespace

CaseOutcome run_case(const cases::Case& spec, const Options& options, fabric::Fabric& fabric,
                     results::CaseData& kept, const StageStarts& stage_starts) {
  const Stopwatch watch;
  CaseOutcome outcome{.result = {.name = spec.name, .ranks = fabric.size()}};
  results::Case& result = outcome.result;
  std::vector<cases::Plan::Stage> asked;
  try {
    cases::OpenCase opened;
    cases::Plan plan = fabric::from_root(fabric, [&] {
      opened = cases::open_case(spec, options.rule);
      return std::move(opened.plan);
    });
    asked = plan.stages;
    result.skipped_stages = skipped_stages_of(plan);
    opened.plan = std::move(plan);
    CaseRun(spec, options, std::move(opened), fabric, kept, outcome).run(stage_starts);
  } catch (const InputError& error) {
    result.input_error = error.what();
    for (size_t i = result.stages.size(); i > 0 && i < asked.size(); ++i) {
      result.stages.push_back({.name = asked[i].name,
                               .verdict = Verdict::kUnchecked,
                               .why_unchecked = "bad input ended the case"});
    }
  }
  if (!options.warnings_as_errors) excuse_provisional_races(result);
  note_fewer_ranks(spec, result);
  conclude_case(spec, result);
  result.seconds = watch.seconds();
  return outcome;
}

}  // namespace flowverify::verify
