#pragma once

// One program, from its run on every rank to its findings on rank 0.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cases/case.h"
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
};

class StageChecker {
 public:
  // Only rank 0's `spec` is read.
  StageChecker(const cases::Case& spec, const cases::Plan& plan, const Options& options,
               const cases::RankData& data, const Executor& executor, results::CaseData& kept);

  // Collective. The program must have nothing unsupported.
  CheckedStage check(const std::string& name, const std::shared_ptr<const ir::Program>& program);

  // The tensors that the results file shows for a run.
  std::vector<results::CaseData::Output> outputs_of(const Execution& run) const;

 private:
  struct RankReport;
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
  bool baseline_is_wrong_ = false;  // it missed a golden on some rank
};

// The result of a stage that cannot be run.
results::Stage unsupported_stage(const std::string& name, const ir::Program& program);

}  // namespace flowverify::verify
