#include "check/explain/partial_evaluator.h"

#include <algorithm>

#include "base/limits.h"

namespace flowverify::check {

const std::vector<int32_t>& part_with(const ir::Group& group, int32_t rank) {
  return *std::find_if(group.parts.begin(), group.parts.end(), [&](const std::vector<int32_t>& part) {
    return std::find(part.begin(), part.end(), rank) != part.end();
  });
}

PartialEvaluator::PartialEvaluator(const Outline& outline, const trace::Trace& trace, trace::ScopeId scope)
    : outline_(outline), program_(outline.program()), rank_(trace.rank) {
  for (; scope != ir::kNone; scope = trace.scopes[scope].parent) {
    const trace::Scope& around = trace.scopes[scope];
    if (around.statement == ir::kNone) {
      launch_ = around.index;
    } else if (const auto* loop = std::get_if<ir::For>(&program_.statements[around.statement].action)) {
      indices_.emplace(loop->index, around.index);
    } else if (const auto* agents =
                   std::get_if<ir::Parallel>(&program_.statements[around.statement].action)) {
      indices_.emplace(agents->index, around.index);
      agent_indices_.insert(agents->index);
    }
  }
}

void PartialEvaluator::forget_loops() {
  std::erase_if(indices_, [&](const auto& index) { return !agent_indices_.contains(index.first); });
  launch_.reset();
  values_.clear();
}

void PartialEvaluator::set_index(ir::ScalarId index, Known value) {
  if (value) {
    indices_[index] = *value;
  } else {
    indices_.erase(index);
  }
  values_.clear();
}

void PartialEvaluator::set_launch(int64_t launch) {
  launch_ = launch;
  values_.clear();
}

Known PartialEvaluator::operator()(ir::ExprId id, int depth) {
  if (id == ir::kNone || depth > limits::kNesting) return std::nullopt;
  if (const auto [memo, fresh] = values_.try_emplace(id); !fresh) return memo->second;
  const Known value = compute(program_.exprs[id], depth + 1);
  return values_[id] = value;
}

Known PartialEvaluator::index_of(const ir::Region& region, std::span<const int64_t> shape) {
  if (region.axes.empty() || region.axes.size() != shape.size()) return std::nullopt;
  int64_t index = 0;
  for (size_t d = 0; d < shape.size(); ++d) {
    const Known offset = (*this)(region.axes[d].offset);
    const bool single = region.axes[d].extent == ir::kNone || (*this)(region.axes[d].extent) == 1;
    if (!single || !offset || *offset < 0 || *offset >= shape[d]) return std::nullopt;
    index = index * shape[d] + *offset;
  }
  return index;
}

Known PartialEvaluator::compute(const ir::Expr& expr, int depth) {
  const auto operand = [&](ir::ExprId id) { return (*this)(id, depth); };
  switch (expr.kind) {
    case ir::ExprKind::kConstant: return expr.value;
    case ir::ExprKind::kLaunch: return launch_;
    case ir::ExprKind::kNarrow: return operand(expr.a);
    case ir::ExprKind::kScalar:
      used_an_agent_index_ |= agent_indices_.contains(expr.value);
      return indices_.contains(expr.value) ? indices_[expr.value]
                                           : operand(outline_.definition_of(expr.value));
    case ir::ExprKind::kRank: {
      const std::vector<int32_t>& part = part_with(program_.groups[expr.value], rank_);
      return std::find(part.begin(), part.end(), rank_) - part.begin();
    }
    case ir::ExprKind::kDim:
    case ir::ExprKind::kLoad:
    case ir::ExprKind::kList: return std::nullopt;
    default: break;
  }
  const Known a = operand(expr.a);
  if (!a) return std::nullopt;
  if (expr.kind == ir::ExprKind::kNot) return *a == 0;
  if (expr.kind == ir::ExprKind::kSelect) return operand(*a != 0 ? expr.b : expr.c);
  const Known b = operand(expr.b);
  return b ? ir::apply(expr.kind, *a, *b) : std::nullopt;
}

}  // namespace flowverify::check
