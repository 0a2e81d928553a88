#pragma once

// Follows the values that reads of counters give through a program's scalars.
//
// Such a read could often have given another value on another schedule. That matters only if the program
// would then do something else. So a scalar that comes from a read keeps its formula, and whenever the
// program acts on one, as an index or in a branch, the trace gets a trace::Condition. A program that only
// ever acts on `ticket / 8` does the same with any ticket of the same eight.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "interp/recorder.h"

namespace flowverify::interp {

class Evaluator;
class Variables;

// One read of a counter, whose value some scalars may still depend on.
struct Reading {
  static constexpr int32_t kNotMadeYet = INT32_MAX;
  int32_t use = kNotMadeYet;  // in Trace::counter_uses
  int64_t seen = 0;
  std::vector<trace::Formula> relied_on;
  bool pinned = false;  // the program has relied on the value itself, so there is nothing more to learn
};

// A formula of at most one reading.
struct Term {
  std::shared_ptr<Reading> reading;
  trace::Formula formula;

  static Term constant(int64_t value) { return {nullptr, {{.value = value}}}; }
  static Term value_of(std::shared_ptr<Reading> reading) {
    return {std::move(reading), {{.kind = ir::ExprKind::kScalar}}};
  }
  std::optional<int64_t> constant_value() const;
};

// Records that the program acts on what the term gives in this run, and returns that. It is nothing if the
// term's arithmetic fails. The reading must have been made.
std::optional<int64_t> rely_on(const Term& term, Recorder& recorder);
// Records that the program acts on the very value that was read.
void pin(Reading& reading, Recorder& recorder);
// A term that gives 0 whenever this one gives anything. It is nothing if this one cannot fail.
std::optional<Term> zero_unless_it_fails(Term term);
// For a term that is only stored: records that its arithmetic did not fail, if it could.
void rely_on_no_fault(const Term& term, Recorder& recorder);

// Turns expressions into terms. Every function gives nothing for what a short formula cannot say.
class TermBuilder {
 public:
  // What scalars are taken to hold, in place of what they do hold.
  using Supposed = std::map<ir::ScalarId, Term>;

  TermBuilder(const ir::Exprs& exprs, Evaluator& evaluator, Variables& variables, Recorder& recorder)
      : exprs_(exprs), evaluator_(evaluator), variables_(variables), recorder_(recorder) {}

  // `is_reached` says that the expression is evaluated whatever any reading gives. Only then may tensors be
  // read for it.
  std::optional<Term> build(ir::ExprId id, const Supposed& supposed, bool is_reached);
  Term of_scalar(ir::ScalarId scalar) const;

  // Applies an operator. If the operands come from different readings, the program is taken to rely on all
  // but the latest.
  std::optional<Term> combine(ir::Expr node, std::vector<Term> operands);

 private:
  std::optional<Term> build_lazy(const ir::Expr& node, const Supposed& supposed, bool is_reached);
  bool mentions(ir::ExprId id, const Supposed& supposed);

  const ir::Exprs& exprs_;
  Evaluator& evaluator_;
  Variables& variables_;
  Recorder& recorder_;
  int nodes_left_ = 1024;  // expressions share their operands, so a walk as a tree must be cut off
};

}  // namespace flowverify::interp
