#include "verify/explore/trial_runner.h"

#include <algorithm>

#include "base/error.h"
#include "fabric/lockstep.h"
#include "verify/explore/conditioning.h"
#include "verify/explore/work.h"
#include "verify/stage_checker.h"

namespace flowverify::verify {

struct TrialRunner::Order {
  int32_t ranks = 0;
  std::vector<cases::InputEdit> edits;
  // These two are sent only when they are not those of the last trial.
  std::optional<cases::Plan> plan;
  std::vector<ir::Program> programs;
  FLOWVERIFY_FIELDS(ranks, edits, plan, programs)
};

namespace {

// What all ranks must know of a stage's result, which only rank 0 has.
struct RootsView {
  Attempt::Ending ending = Attempt::Ending::kPassed;
  FindingKind kind = FindingKind::kRace;
  bool has_ties = false;
  int64_t schedules = 0;
};

Options options_of_trials(const Options& options) {
  return {.capture = Capture::kNone,
          .rule = options.rule,
          .warnings_as_errors = options.warnings_as_errors,
          .max_steps = options.max_steps,
          .explains = false};
}

// The finding that decides a trial, or null.
const results::Judged* deciding_finding(const results::Stage& stage, const cases::Plan& plan) {
  for (const Severity severity : {Severity::kError, Severity::kUnchecked}) {
    for (const results::Judged& judged : stage.findings) {
      // Only later stages can excuse a provisional race, and only later launches a surplus of signals.
      const bool may_be_excused =
          judged.finding.provisional ||
          (judged.finding.kind == FindingKind::kLeftoverSignal && plan.tries_later_launches);
      if (judged.severity == severity && judged.standing != results::Judged::Standing::kWaived &&
          !may_be_excused)
        return &judged;
    }
  }
  return nullptr;
}

// Which of several equal scores wins is the kernel's own affair, and may change any of its outputs.
bool makes_ties(const std::vector<cases::InputEdit>& edits, const Variant& variant) {
  return std::ranges::any_of(edits, [&](const cases::InputEdit& edit) {
    const SteeringInput& input = *variant.input_named(edit.argument);
    return input.is_ranked && (input.domain.whole || edit.action == cases::InputEdit::Action::kFill);
  });
}

void take_finding(const results::Judged& judged, Attempt& attempt) {
  attempt.ending =
      judged.severity == Severity::kError ? Attempt::Ending::kFailed : Attempt::Ending::kUnchecked;
  attempt.kind = judged.finding.kind;
  attempt.lines.clear();
  for (const Site& site : judged.finding.sites) attempt.lines.push_back(site.line);
}

}  // namespace

bool Attempt::shows(const Attempt& other) const {
  const bool shares_line = lines.empty() || std::ranges::find_first_of(lines, other.lines) != lines.end();
  return ending == other.ending && kind == other.kind && (shares_line || ending == Ending::kUnchecked);
}

TrialRunner::TrialRunner(const cases::Case& spec, const Options& options, fabric::Fabric& fabric,
                         CoverageTally& coverage, bool covers_last)
    : spec_(spec),
      options_(options_of_trials(options)),
      fabric_(fabric),
      coverage_(coverage),
      covers_last_(covers_last),
      subsets_(fabric) {}

Attempt TrialRunner::run(const Trial& trial, const std::shared_ptr<const Variant>& variant) {
  Order order{trial.sizes.ranks, trial.edits};
  if (std::exchange(variant_, variant) != variant) {
    order.plan = variant->plan;
    for (const auto& program : variant->programs) order.programs.push_back(*program);
  }
  fabric::bytes_from_root(fabric_, [&] { return encode(order); });
  return carry_out(order);
}

void TrialRunner::dismiss() {
  fabric::bytes_from_root(fabric_, [] { return encode(Order{}); });
  subsets_.close();
}

void TrialRunner::follow() {
  for (;;) {
    auto order = decode<Order>(fabric::bytes_from_root(fabric_, {}));
    if (order.ranks == 0) return subsets_.close();
    if (order.plan) {
      Variant variant{.plan = std::move(*order.plan)};
      for (ir::Program& program : order.programs)
        variant.programs.push_back(std::make_shared<const ir::Program>(std::move(program)));
      variant_ = std::make_shared<const Variant>(std::move(variant));
    }
    carry_out(order);
  }
}

Attempt TrialRunner::carry_out(const Order& order) {
  fabric::Fabric* fabric = subsets_.first(order.ranks);
  if (fabric == nullptr) return {};
  cases::Plan plan = variant_->plan;
  plan.trigger = order.edits;
  plan.protocol_only = true;  // what the goldens are worth was judged on the case's own run
  plan.schedules = std::min(plan.schedules, kSchedulesOfTrial);
  try {
    return check_programs(plan, *fabric);
  } catch (const InputError&) {
    return {.ending = Attempt::Ending::kDropped};  // The reference is faulty on this input.
  }
}

Attempt TrialRunner::check_programs(const cases::Plan& plan, fabric::Fabric& fabric) {
  const cases::RankData data = cases::load_data(plan, fabric, options_.max_steps);
  interp::Distances distances;
  Executor executor{fabric, data.inputs, options_.max_steps, data.golden_elements, nullptr, &distances};
  Attempt attempt;
  int64_t work = work_of_data(data);
  if (!data.why_no_reference.empty()) attempt.ending = Attempt::Ending::kDropped;
  for (size_t i = 0; i < variant_->programs.size() && data.why_no_reference.empty(); ++i) {
    executor.coverage = i == 0 || covers_last_ ? &coverage_ : nullptr;
    results::CaseData unkept;
    const CheckedStage stage =
        StageChecker(spec_, plan, options_, data, executor, unkept).check("trial", variant_->programs[i]);
    if (const results::Judged* judged = deciding_finding(stage.result, plan)) take_finding(*judged, attempt);
    attempt.sampled = attempt.sampled || !stage.result.schedules.complete;
    const auto [ending, kind, has_ties, schedules] = fabric::from_root(fabric, [&] {
      return RootsView{attempt.ending, attempt.kind, makes_ties(plan.trigger, *variant_),
                       stage.result.schedules.explored};
    });
    work += work_of_run(stage, schedules);
    if (ending == Attempt::Ending::kPassed) continue;
    // No input of the distribution may make the ranks race or hang, whatever numbers it gives.
    const bool is_of_order =
        kind == FindingKind::kRace || kind == FindingKind::kDeadlock || kind == FindingKind::kAmbiguousWait;
    if ((!is_of_order && breaks_reference(plan, data, fabric)) ||
        (kind == FindingKind::kMismatch &&
         (has_ties || !is_plainly_wrong(plan, data, stage.run, executor)))) {
      attempt.ending = Attempt::Ending::kDropped;
    }
    break;
  }
  for (const auto& [own_work, list] : fabric::to_root(fabric, std::pair(work, distances.list()))) {
    attempt.work += own_work;
    distances.add(list);
  }
  attempt.distances = distances.list();
  return attempt;
}

// Collective. A kernel may have NaNs or infinities in its result for every input, as masks.
bool TrialRunner::breaks_reference(cases::Plan plan, const cases::RankData& data,
                                   fabric::Fabric& fabric) const {
  if (!has_non_finite_golden(data, fabric)) return false;
  plan.trigger.clear();
  return !has_non_finite_golden(cases::load_data(plan, fabric, options_.max_steps), fabric);
}

}  // namespace flowverify::verify
