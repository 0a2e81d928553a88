#pragma once

// Decides what one rank's tensors are compared with, and records each comparison in the results. The kernel's
// outputs are compared with their goldens. They and the outputs of each call are also compared with those of
// the baseline, which is the earliest stage that ran to its end. If that one missed a golden, the first stage
// that matches them all takes its place.

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "cases/plan.h"
#include "compare/call_outputs.h"
#include "compare/evidence.h"
#include "compare/mismatch.h"
#include "results/case_data.h"
#include "results/model.h"
#include "verify/execution.h"
#include "verify/options.h"

namespace flowverify::verify {

// What one rank's comparisons of one stage found.
struct Compared {
  std::vector<results::Comparison> rows;
  std::vector<compare::Mismatch> mismatches;  // of each wrong argument, and of the first wrong call
  std::vector<int32_t> without_golden;        // outputs that had nothing to be compared with
  std::vector<compare::Evidence> evidence;    // of each of the others
  std::string incomparable;                   // why some call's output could not be compared, if so
  FLOWVERIFY_FIELDS(rows, mismatches, without_golden, evidence, incomparable)
};

class OutputChecker {
 public:
  OutputChecker(const cases::Plan& plan, const cases::RankData& data, const Options& options,
                results::CaseData& kept)
      : plan_(plan), tolerances_(plan.tolerances()), data_(data), options_(options), kept_(kept) {}

  // The run must have finished.
  Compared check(const std::string& stage, const Execution& run, std::vector<compare::CallOutput> calls);

  // Whether the run finished, and each output has a golden that it matches on this rank.
  bool matches_goldens(const Execution& run) const;

  bool has_baseline() const { return baseline_program_ != nullptr; }
  bool is_baseline(const std::string& stage) const { return has_baseline() && stage == baseline_stage_; }
  // The next stage to be checked becomes the baseline.
  void drop_baseline();

  // Whether this program or the baseline's writes the argument.
  bool is_output(const ir::Program& program, size_t argument) const;

 private:
  // Most passes leave an output bit for bit as it was, so its comparisons are kept and used again.
  struct BaselineOutput {
    compare::Golden left;        // what the baseline left in the argument
    compare::Summary reference;  // of the golden, or else of `left`
    std::optional<compare::Difference> from_golden;
    std::optional<compare::Difference> from_itself;
    std::optional<compare::Evidence> evidence;  // of the golden, or else of `left`
  };
  struct BaselineCall {
    std::string stage;  // the baseline, or the last stage that rightly quantised this output in another way
    Dims buffer_shape;
    compare::WrittenPart written;
    std::optional<compare::Difference> from_itself;
  };

  // What is known of one stage while its calls are compared.
  struct CallContext {
    std::string stage;
    bool outputs_pass = false;
    bool requantised = false;      // an earlier call's output was
    std::set<std::string> mended;  // arguments that match their golden now, and did not at the baseline
  };

  // Whether this rank compares the argument. One with no golden needs none if its memory has one under
  // another name, or if only the kernels of other ranks write it.
  bool is_compared(const Execution& run, int launch, int argument) const;

  View start_of(const results::Comparison& row) const;  // as a Pairing takes it

  // `row` says which argument it is, and `got` is what the stage left there.
  void check_at_baseline(const compare::Golden& got, const results::Comparison& row, Compared& compared);
  void check_after_baseline(const compare::Golden& got, results::Comparison row, CallContext& context,
                            Compared& compared);
  void judge_argument(const results::Comparison& row, const compare::Golden& want,
                      const compare::Pairing& pairing, const compare::Difference& difference, bool inherited,
                      Compared& compared);
  void add_evidence(const Execution& run, const results::Comparison& row, Compared& compared);

  void check_call(const Execution& run, compare::CallOutput& call, BaselineCall& baseline,
                  CallContext& context, Compared& compared);
  // Records a difference that is past its tolerance, and is no fault.
  void add_excused_row(const results::Comparison& row, const compare::Pairing& pairing,
                       const compare::Difference& difference, Compared& compared);
  void add_row(results::Comparison row, const compare::Pairing& pairing,
               const compare::Difference& difference, Compared& compared);

  const cases::Plan& plan_;
  const compare::KernelTolerances tolerances_;
  const cases::RankData& data_;
  const Options& options_;
  results::CaseData& kept_;

  std::string baseline_stage_;
  std::shared_ptr<const ir::Program> baseline_program_;
  std::vector<std::vector<std::optional<BaselineOutput>>> outputs_;  // by launch and then argument
  std::unordered_map<std::string, BaselineCall> calls_;
  std::vector<Tensor> stand_ins_;  // that the pairings of the latest stage point into
};

}  // namespace flowverify::verify
