#include "verify/help_trials.h"

#include <algorithm>
#include <numeric>

#include "check/help/trials.h"
#include "fabric/lockstep.h"
#include "verify/joint_analysis.h"

namespace flowverify::verify {
namespace {

struct TrialRun {
  ir::Program program;
  trace::Steering steering;
  std::vector<trace::CounterId> contended;
  FLOWVERIFY_FIELDS(program, steering, contended)
};

// What an edited copy costs one rank, which must also receive its statements. It is counted and not timed, so
// that a finding gets the same help every time.
int64_t size_of_run(const interp::Outcome& outcome) { return outcome.work + std::ssize(outcome.runs); }

int64_t trial_runs_for(std::span<const int64_t> sizes) {
  constexpr int64_t kUnitsForTrials = 2'000'000;
  constexpr int64_t kFewestRuns = 2;
  const int64_t size = std::reduce(sizes.begin(), sizes.end(), int64_t{1});
  return std::clamp(kUnitsForTrials / size, kFewestRuns, check::kMostTrialRuns);
}

// Collective.
bool has_right_outputs(fabric::Fabric& fabric, const OutputChecker& outputs, const Execution& run) {
  return fabric::any(fabric, outputs.matches_goldens(run) ? 0 : 1) == 0;
}

}  // namespace

void add_tested_help(const Executor& executor, const OutputChecker& outputs, const Execution& run,
                     std::span<const check::Cause> causes, results::Stage& stage) {
  fabric::Fabric& fabric = executor.fabric;
  const auto has_remedies = [](const check::Cause& cause) { return !cause.remedies.empty(); };
  if (fabric::any(fabric, std::ranges::any_of(causes, has_remedies) ? 1 : 0) == 0) return;
  const std::vector<int64_t> sizes = fabric::to_root(fabric, size_of_run(run.outcome));
  const bool was_right = has_right_outputs(fabric, outputs, run);
  // An edited kernel reaches lines that the user's does not.
  Executor uncounted = executor;
  uncounted.coverage = nullptr;
  uncounted.distances = nullptr;
  const auto result_of = [&](TrialRun trial) {
    const Execution tried = uncounted.run(std::make_shared<const ir::Program>(std::move(trial.program)), {},
                                          std::move(trial.steering));
    check::TrialResult result{tried.trace().ending};
    if (tried.finished() && (!was_right || has_right_outputs(fabric, outputs, tried)))
      result.analysis = analyse_jointly(fabric, *tried.program, tried.trace(), {trial.contended}).analysis;
    return result;
  };

  // Rank 0 tells the others what to run next, and in the end that there is nothing more.
  const auto announce = [&](const std::optional<TrialRun>& trial) {
    return fabric::from_root(fabric, [&] { return trial; });
  };
  if (fabric.rank() != 0) {
    while (std::optional<TrialRun> trial = announce(std::nullopt)) result_of(std::move(*trial));
    return;
  }
  std::vector<Finding*> findings;
  for (results::Judged& judged : stage.findings) {
    if (judged.standing != results::Judged::Standing::kWaived) findings.push_back(&judged.finding);
  }
  const check::Rerun rerun = [&](const ir::Program& program, const trace::Steering& steering,
                                 std::span<const trace::CounterId> contended) {
    const TrialRun trial{program, steering, {contended.begin(), contended.end()}};
    announce(trial);
    return result_of(trial);
  };
  check::add_help(*run.program, causes, findings, rerun, trial_runs_for(sizes));
  announce(std::nullopt);
}

}  // namespace flowverify::verify
