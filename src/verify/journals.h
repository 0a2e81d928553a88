#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <tuple>

#include "compare/history/history.h"
#include "compare/history/journal.h"
#include "verify/execution.h"

namespace flowverify::verify {

// Each rank's journals of a stage and of its reference, and the way in which rank 0 reads them all.
class Journals {
 public:
  enum Which : uint8_t { kKernel, kReference };

  // Collective. Runs the stage again as `run` did. The reference, which may be null, runs when first asked
  // about.
  Journals(const Executor& executor, const Execution& run, const ir::Program* reference);

  const compare::Journal& of_kernel() const { return *journals_[kKernel]; }

  // Collective. Rank 0 calls `ask`, and the others answer until it returns.
  void consult(const std::function<void()>& ask);

  // These are for `ask`.
  compare::History history(Which which);
  Site site_of(const interp::Actor& actor);  // of the kernel
  void run_again(Which which);               // for the values that its histories have lacked

 private:
  struct Question;
  struct Answer;
  const ir::Program& program(Which which) const { return which == kKernel ? *run_.program : *reference_; }
  void watch(Which which);
  std::vector<Answer> put(const Question& question);
  Answer answer(const Question& question);

  const Executor& executor_;
  const Execution& run_;
  const ir::Program* reference_;
  std::array<std::unique_ptr<compare::Journal>, 2> journals_;
  std::map<std::tuple<int32_t, ir::StatementId, trace::ScopeId>, Site> sites_;
};

}  // namespace flowverify::verify
