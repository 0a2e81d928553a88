#pragma once

// Finds the operation at which one rank's run of a bad stage parts from its run of a good one.
//
// A correct pass may make values that the stage before never had, such as partial sums. So a new value alone
// proves nothing. An operation is blamed only if a wrong element derives from it through results that are all
// unlike those of the good stage.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/compare.h"
#include "compare/counterparts.h"
#include "compare/steps.h"
#include "compare/taint.h"
#include "interp/run.h"

namespace flowverify::compare {

// A step at which a difference begins: its result is unlike the good stage's, although nothing that it read
// derives from an earlier suspect.
struct Suspect {
  StatementRun step;
  std::string detail;  // how it differs, in one line
  bool reads_window = false;
};

// How a statement's results compare with the good stage's, in the worst of its runs.
struct OperationMark {
  ir::StatementId statement = ir::kNone;
  Match match = Match::kNotCompared;
  Summary statistics;
};

// Where the differences of one rank's run come from.
struct Suspects {
  std::optional<Suspect> behind_output;      // the source of the wrong element
  std::optional<Suspect> behind_put;         // the source of the first unlike data that this rank sends
  std::optional<Suspect> behind_difference;  // the source of the first result that surely differs
};

// Watches the bad stage run, after `good` has watched the good one.
class SuspectFinder final : public interp::Observer {
 public:
  // `wrote_wrong_element` is an event of an earlier run of the same program, or ir::kNone.
  SuspectFinder(const ir::Program& program, Counterparts& good, trace::EventId wrote_wrong_element)
      : program_(program), good_(good), wrote_wrong_element_(wrote_wrong_element) {}

  bool wants(ir::StatementId) const override { return true; }
  void saw(const interp::Step& step, const trace::Trace& so_far) override;

  const Suspects& suspects() const { return found_; }
  std::vector<OperationMark> marks() const;  // in the order of their statements

 private:
  void mark(const interp::Step& step, Likeness::Kind kind);

  const ir::Program& program_;
  Counterparts& good_;
  trace::EventId wrote_wrong_element_;
  Taint taint_;
  std::vector<Suspect> numbered_;  // as `taint_` numbers them
  Suspects found_;
  std::map<ir::StatementId, OperationMark> marks_;
};

}  // namespace flowverify::compare
