#pragma once

// One program, from its runs on every rank to its findings on rank 0.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cases/case.h"
#include "check/analysis.h"
#include "compare/mismatch.h"
#include "results/case_data.h"
#include "results/model.h"
#include "verify/execution.h"
#include "verify/origins.h"
#include "verify/output_checker.h"

namespace flowverify::verify {

struct CheckedStage {
  Execution run;
  std::vector<compare::Mismatch> mismatches;  // this rank's
  results::Stage result;                      // whole on rank 0 alone
  bool lacks_goldens = false;                 // on rank 0: that is why it is unchecked
  int64_t simulated_nodes = 0;                // on rank 0; see check::Analysis
  check::Choices choices;                     // on rank 0
  bool has_bad_data = false;                  // some rank has a wrong output, or has read never-written data
  std::vector<compare::Mismatch> all_mismatches;  // on rank 0
  check::Partial causes;                          // on rank 0: those of the protocol's findings
};

// One run of a stage, among those of its search.
struct Schedule {
  trace::Steering steering;
  std::vector<trace::CounterId> contended;  // as `check::analyse` takes them
  FLOWVERIFY_FIELDS(steering, contended)
};

class StageChecker {
 public:
  // Only rank 0's `spec` is read.
  StageChecker(const cases::Case& spec, const cases::Plan& plan, const Options& options,
               const cases::RankData& data, const Executor& executor, results::CaseData& kept);

  // Collective. The program must have nothing unsupported. If it has choices, the result is that of the first
  // schedule which fails, or else of the first that is unchecked, or else of the first of all.
  CheckedStage check(const std::string& name, const std::shared_ptr<const ir::Program>& program);

  // The tensors that the results file shows for a run.
  std::vector<results::CaseData::Output> outputs_of(const Execution& run) const;

 private:
  struct RankReport;
  CheckedStage check_schedule(const std::string& name, const std::shared_ptr<const ir::Program>& program,
                              const Schedule& schedule, bool explains);
  results::Stage try_schedule(const CheckedStage& first, const Schedule& schedule, bool is_baseline,
                              check::Choices& choices);
  void assemble(std::vector<RankReport> reports, CheckedStage& stage);
  std::string why_no_golden(const std::set<int32_t>& outputs) const;

  const cases::Case& spec_;
  const cases::Plan& plan_;
  const Options& options_;
  const cases::RankData& data_;
  const Executor& executor_;
  results::CaseData& kept_;
  OutputChecker outputs_;
  OriginLabeller origins_;
  int stages_traced_ = 0;
  bool baseline_is_wrong_ = false;  // it missed a golden on some rank
};

// The result of a stage that cannot be run.
results::Stage unsupported_stage(const std::string& name, const ir::Program& program);

}  // namespace flowverify::verify
