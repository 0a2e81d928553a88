#pragma once

// Evaluates what follows from a rank's number and some loop indices, for code that has not run.

#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "check/explain/outline.h"
#include "trace/trace.h"

namespace flowverify::check {

using Known = std::optional<int64_t>;

const std::vector<int32_t>& part_with(const ir::Group& group, int32_t rank);

class PartialEvaluator {
 public:
  // It starts with the launch and the indices around `scope`.
  PartialEvaluator(const Outline& outline, const trace::Trace& trace, trace::ScopeId scope);

  // For code that would run in later iterations and launches too.
  void forget_loops();
  void set_index(ir::ScalarId index, Known value);
  void set_launch(int64_t launch);

  Known operator()(ir::ExprId id, int depth = 0);
  // The row-major position of the one element that a region names, in a buffer of this shape.
  Known index_of(const ir::Region& region, std::span<const int64_t> shape);

  // Whether any value so far has depended on which agent asks.
  bool used_an_agent_index() const { return used_an_agent_index_; }

 private:
  Known compute(const ir::Expr& expr, int depth);

  const Outline& outline_;
  const ir::Program& program_;
  int32_t rank_;
  Known launch_;
  std::map<int64_t, int64_t> indices_;
  std::set<int64_t> agent_indices_;
  bool used_an_agent_index_ = false;
  std::unordered_map<ir::ExprId, Known> values_;
};

}  // namespace flowverify::check
