#include "interp/terms.h"

#include <algorithm>
#include <array>

#include "interp/evaluator.h"

namespace flowverify::interp {
namespace {

constexpr size_t kLongestFormula = 96;
constexpr size_t kMostConditions = 16;  // of one reading, after which it is pinned

// Appends a formula to another, and gives the position of its result there.
ir::ExprId append_formula(trace::Formula& to, const trace::Formula& more) {
  const auto shift = static_cast<ir::ExprId>(to.size());
  for (ir::Expr node : more) {
    for (ir::ExprId* operand : {&node.a, &node.b, &node.c}) *operand += *operand == ir::kNone ? 0 : shift;
    to.push_back(node);
  }
  return static_cast<ir::ExprId>(to.size()) - 1;
}

// A counter holds up to about 2^40, so sums of small numbers are safe, and so is a division by a constant.
bool may_fail(const trace::Formula& formula, const ir::Expr& node) {
  using enum ir::ExprKind;
  constexpr int64_t kSafeToAdd = int64_t{1} << 52;
  if (node.kind == kConstant) return node.value > kSafeToAdd || node.value < -kSafeToAdd;
  if ((node.kind >= kDiv && node.kind <= kMod) || node.kind == kShiftRight) {
    const ir::Expr& by = formula[node.b];
    return by.kind != kConstant || by.value < 1 || (node.kind == kShiftRight && by.value > 63);
  }
  return node.kind == kNarrow || node.kind == kMul || node.kind == kShiftLeft;
}

}  // namespace

std::optional<int64_t> Term::constant_value() const {
  const bool is_constant = formula.size() == 1 && formula.front().kind == ir::ExprKind::kConstant;
  return is_constant ? std::optional(formula.front().value) : std::nullopt;
}

void pin(Reading& reading, Recorder& recorder) {
  if (std::exchange(reading.pinned, true)) return;
  recorder.condition({.use = reading.use, .result = reading.seen, .formula = Term::value_of({}).formula});
}

std::optional<int64_t> rely_on(const Term& term, Recorder& recorder) {
  if (term.reading == nullptr) return trace::evaluate(term.formula, 0);
  Reading& reading = *term.reading;
  const std::optional<int64_t> result = trace::evaluate(term.formula, reading.seen);
  if (reading.pinned || std::ranges::find(reading.relied_on, term.formula) != reading.relied_on.end())
    return result;
  if (!result || term.formula.size() == 1 || reading.relied_on.size() == kMostConditions) {
    pin(reading, recorder);
  } else {
    reading.relied_on.push_back(term.formula);
    recorder.condition({.use = reading.use, .result = *result, .formula = term.formula});
  }
  return result;
}

std::optional<Term> zero_unless_it_fails(Term term) {
  if (std::ranges::none_of(term.formula, [&](const ir::Expr& node) { return may_fail(term.formula, node); }))
    return std::nullopt;
  const auto last = static_cast<ir::ExprId>(term.formula.size()) - 1;
  term.formula.push_back({});
  term.formula.push_back({.kind = ir::ExprKind::kMul, .a = last, .b = last + 1});
  return term;
}

void rely_on_no_fault(const Term& term, Recorder& recorder) {
  if (const std::optional<Term> zero = zero_unless_it_fails(term)) rely_on(*zero, recorder);
}

Term TermBuilder::of_scalar(ir::ScalarId scalar) const {
  const Term* term = variables_.term(scalar);
  return term != nullptr ? *term : Term::constant(variables_.scalar(scalar));
}

std::optional<Term> TermBuilder::build(ir::ExprId id, const Supposed& supposed, bool is_reached) {
  using enum ir::ExprKind;
  if (--nodes_left_ < 0) return std::nullopt;
  const ir::Expr& node = exprs_[id];
  switch (node.kind) {
    case kConstant:
    case kRank:
    case kLaunch: return Term::constant(evaluator_.value(id));
    case kScalar: {
      const auto known = supposed.find(static_cast<ir::ScalarId>(node.value));
      return known != supposed.end() ? known->second : of_scalar(static_cast<ir::ScalarId>(node.value));
    }
    case kDim:
    case kLoad:
      if (!is_reached || mentions(id, supposed)) return std::nullopt;
      return Term::constant(evaluator_.value(id));
    case kSelect:
    case kAnd:
    case kOr: return build_lazy(node, supposed, is_reached);
    default: break;
  }
  std::vector<Term> operands;
  for (const ir::ExprId operand : {node.a, node.b}) {
    if (operand == ir::kNone) continue;
    std::optional<Term> term = build(operand, supposed, is_reached);
    if (!term) return std::nullopt;
    operands.push_back(std::move(*term));
  }
  return combine(node, std::move(operands));
}

// For the operators whose first operand decides which others are evaluated.
std::optional<Term> TermBuilder::build_lazy(const ir::Expr& node, const Supposed& supposed, bool is_reached) {
  std::optional<Term> first = build(node.a, supposed, is_reached);
  if (!first) return std::nullopt;
  const std::optional<int64_t> decided = first->constant_value();
  if (decided && node.kind == ir::ExprKind::kSelect)
    return build(*decided != 0 ? node.b : node.c, supposed, is_reached);
  if (decided && (*decided != 0) == (node.kind == ir::ExprKind::kOr)) return Term::constant(*decided != 0);
  std::vector<Term> operands{std::move(*first)};
  for (const ir::ExprId operand : {node.b, node.c}) {
    if (operand == ir::kNone) continue;
    std::optional<Term> term = build(operand, supposed, is_reached && decided);
    if (!term) return std::nullopt;
    operands.push_back(std::move(*term));
  }
  return combine(node, std::move(operands));
}

bool TermBuilder::mentions(ir::ExprId id, const Supposed& supposed) {
  if (id == ir::kNone || supposed.empty()) return false;
  const ir::Expr& node = exprs_[id];
  if (--nodes_left_ < 0) return true;
  if (node.kind == ir::ExprKind::kScalar) return supposed.contains(static_cast<ir::ScalarId>(node.value));
  return mentions(node.a, supposed) || mentions(node.b, supposed) || mentions(node.c, supposed);
}

std::optional<Term> TermBuilder::combine(ir::Expr node, std::vector<Term> operands) {
  Term result;
  for (const Term& operand : operands) {
    if (operand.reading != nullptr &&
        (result.reading == nullptr || operand.reading->use > result.reading->use))
      result.reading = operand.reading;
  }
  const std::array positions{&node.a, &node.b, &node.c};
  for (ir::ExprId* position : positions) *position = ir::kNone;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].reading != nullptr && operands[i].reading != result.reading) {
      const std::optional<int64_t> value = rely_on(operands[i], recorder_);
      if (!value) return std::nullopt;
      operands[i] = Term::constant(*value);
    }
    *positions[i] = append_formula(result.formula, operands[i].formula);
  }
  result.formula.push_back(node);
  if (result.formula.size() > kLongestFormula) return std::nullopt;
  if (result.reading != nullptr) return result;
  const std::optional<int64_t> value = trace::evaluate(result.formula, 0);
  return value ? Term::constant(*value) : result;
}

}  // namespace flowverify::interp
