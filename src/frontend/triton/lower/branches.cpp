#include "frontend/triton/lower/branches.h"

#include <utility>

#include "frontend/triton/lower/rules.h"
#include "frontend/triton/lower/variables.h"

namespace flowverify::triton {
namespace {

std::vector<Value> merged_by_lane(Emitter& emit, const Value& condition, const std::vector<Value>& if_true,
                                  const std::vector<Value>& if_false) {
  expect_that(if_true.size() == if_false.size(), "the two sides of a branch give unequally many results");
  std::vector<Value> results;
  for (size_t i = 0; i < if_true.size(); ++i) {
    expect_that(if_true[i].type == if_false[i].type, "the two sides of a branch give different types");
    if (!if_true[i].type.shape.empty()) throw Unmodelled{"a tensor from a branch that differs by thread"};
    results.push_back(
        across_threads(emit, {condition, if_true[i], if_false[i]},
                       [&](const std::vector<Value>& x) { return selected(emit, x[0], x[1], x[2]); }));
    results.back().type = if_true[i].type;
  }
  return results;
}

std::vector<Value> side_for_threads(Context& context, std::vector<int32_t> threads, const BranchSide& side) {
  auto outer = std::exchange(context.active_threads, std::move(threads));
  try {
    std::vector<Value> results = side();
    context.active_threads = std::move(outer);
    return results;
  } catch (...) {
    context.active_threads = std::move(outer);
    throw;
  }
}

std::vector<Value> branch_by_thread(Context& context, const Value& condition, const BranchSide& then,
                                    const BranchSide& otherwise) {
  if (std::ssize(condition.of_threads) != context.launch.threads)
    throw Unmodelled{"a branch that differs by thread, in a way that only a run can tell"};
  std::vector<int32_t> taking;
  std::vector<int32_t> others;
  const auto sort_thread = [&](int32_t thread) {
    (condition.of_threads[thread] != 0 ? taking : others).push_back(thread);
  };
  if (context.active_threads) {
    for (const int32_t thread : *context.active_threads) sort_thread(thread);
  } else {
    for (int32_t thread = 0; thread < context.launch.threads; ++thread) sort_thread(thread);
  }
  if (others.empty()) return then();
  if (taking.empty()) return otherwise();
  const std::vector<Value> if_true = side_for_threads(context, std::move(taking), then);
  return merged_by_lane(context.emit, condition, if_true,
                        side_for_threads(context, std::move(others), otherwise));
}

std::vector<Value> branch_as_statement(Emitter& emit, ir::ExprId condition, const BranchSide& then,
                                       const BranchSide& otherwise) {
  ir::If branch{.condition = condition, .role = ir::If::Role::kBranch};
  const ir::Location header = emit.where;
  std::vector<Value> if_true;
  std::vector<Value> if_false;
  emit.builder.into(branch.then, [&] { if_true = then(); });
  emit.builder.into(branch.otherwise, [&] { if_false = otherwise(); });
  expect_that(if_true.size() == if_false.size(), "the two sides of a branch give unequally many results");
  std::vector<Value> results;
  results.reserve(if_true.size());
  for (size_t i = 0; i < if_true.size(); ++i)
    results.push_back(merging_variable(emit, if_true[i], if_false[i]));
  emit.builder.into(branch.then, [&] { assign_variables(emit, results, if_true); });
  emit.builder.into(branch.otherwise, [&] { assign_variables(emit, results, if_false); });
  emit.where = header;
  emit.append(std::move(branch));
  return results;
}

}  // namespace

std::vector<Value> lower_branch(Context& context, const Value& condition, const BranchSide& then,
                                const BranchSide& otherwise) {
  expect_that(is_truth(condition.type) && condition.type.shape.empty(), "a condition must be one bool");
  if (const auto decided = constant_of(context.emit, condition)) return *decided != 0 ? then() : otherwise();
  if (condition.differs_by_thread) return branch_by_thread(context, condition, then, otherwise);
  if (is_scalar_expr(condition)) return branch_as_statement(context.emit, condition.scalar, then, otherwise);
  const std::vector<Value> if_true = then();
  return merged_by_lane(context.emit, condition, if_true, otherwise());
}

}  // namespace flowverify::triton
