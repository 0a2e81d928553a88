#include "results/model.h"

#include <algorithm>
#include <array>

namespace flowverify::results {

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 3> kNames{"pass", "unchecked", "fail"};
  return kNames.at(static_cast<size_t>(verdict));
}

const Stage* stage_named(const Case& owner, std::string_view name) {
  const auto found = std::ranges::find(owner.stages, name, &Stage::name);
  return found == owner.stages.end() ? nullptr : &*found;
}

const Stage& stage_that_ran(const Case& owner, const Stage& stage) {
  const Stage* earlier = stage.same_as.empty() ? nullptr : stage_named(owner, stage.same_as);
  return earlier != nullptr ? *earlier : stage;
}

const Schedules& schedules_of(const Case& owner, const Stage& stage) {
  return stage.schedules.explored > 0 ? stage.schedules : stage_that_ran(owner, stage).schedules;
}

bool is_sampled(const Case& owner) {
  return std::ranges::any_of(owner.stages, [](const Stage& stage) { return stage.schedules.sampled; });
}

std::vector<OverallError> overall_errors(const Stage& stage) {
  std::vector<OverallError> errors;
  for (const Comparison& row : stage.comparisons) {
    if (!row.against_golden || row.rms < 0) continue;
    auto known = std::ranges::find(errors, row.tensor, &OverallError::tensor);
    if (known == errors.end()) known = errors.insert(known, {row.tensor});
    known->rms = std::max(known->rms, row.rms);
  }
  return errors;
}

Verdict verdict_of_rank(const Stage& stage, int rank) {
  return static_cast<size_t>(rank) < stage.rank_verdicts.size() ? stage.rank_verdicts[rank] : stage.verdict;
}

const Operation* operation_of(const Stage& stage, ir::StatementId statement) {
  const auto found = std::ranges::lower_bound(stage.operations, statement, {}, &Operation::statement);
  return found != stage.operations.end() && found->statement == statement ? &*found : nullptr;
}

}  // namespace flowverify::results
