#include "frontend/pypto/inspect/known_values.h"

#include <algorithm>

#include "base/limits.h"

namespace flowverify::pypto {
namespace {

// Nothing for an operator that no shape is made with, and for a result that does not exist or does not fit.
std::optional<int64_t> known_result(Operator op, int64_t a, int64_t b) {
  using enum Operator;
  int64_t result = 0;
  switch (op) {
    case kAdd: return __builtin_add_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case kSub: return __builtin_sub_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case kMul: return __builtin_mul_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case kDiv: return b > 0 ? std::optional(a / b) : std::nullopt;
    case kRem: return b > 0 ? std::optional(a % b) : std::nullopt;
    case kMin:
    case kMinOfMany: return std::min(a, b);
    case kMax:
    case kMaxOfMany: return std::max(a, b);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<OperandEntry> operand_entry(const Terms& terms, TermId term) {
  constexpr std::string_view kPrefix = "RUNTIME_COA_GET_PARAM_";
  constexpr TermId kLength = 5;  // the call, its name and three constants
  const std::string_view name = terms.callee(term);
  if (!name.starts_with(kPrefix) || terms[term].end != term + kLength) return std::nullopt;
  for (TermId operand = term + 2; operand < term + kLength; ++operand) {
    const Term& number = terms[operand];
    if (number.kind != Term::Kind::kConstant || number.value < 0 || number.value > limits::kStatements) {
      return std::nullopt;
    }
  }
  OperandEntry entry{
      .start = terms[term + 3].value, .dimensions = terms[term + 2].value, .axis = terms[term + 4].value};
  const std::string_view list = name.substr(kPrefix.size());
  if (list == "RAW_SHAPE") {
    entry.list = OperandList::kRawShape;
  } else if (list == "VALID_SHAPE") {
    entry.list = OperandList::kValidShape;
  } else if (list != "OFFSET") {
    return std::nullopt;
  }
  return entry;
}

std::optional<int64_t> KnownValues::argument(int64_t position) const {
  if (call_ == nullptr || position < 0 || position >= std::ssize(call_->arguments)) return std::nullopt;
  return caller_->of(call_->arguments[position]);
}

std::optional<int64_t> KnownValues::of_call(TermId term) const {
  if (const auto entry = operand_entry(terms_, term)) return argument(entry->position());
  if (terms_.callee(term) != "RUNTIME_GetInputShapeDim") return std::nullopt;
  constexpr std::string_view kArgument = "ARG_";
  const std::vector<TermId> operands = terms_.operands(term);
  if (operands.size() != 3 || !terms_.symbol(operands[1]).starts_with(kArgument)) return std::nullopt;
  const auto shape = shapes_.find(terms_.symbol(operands[1]).substr(kArgument.size()));
  const auto axis = of(operands[2]);
  if (shape == shapes_.end() || !axis || *axis < 0 || *axis >= shape->second.size()) return std::nullopt;
  const int64_t size = shape->second[static_cast<int>(*axis)];
  return size < 0 ? std::nullopt : std::optional(size);
}

std::optional<int64_t> KnownValues::of(TermId term) const {
  const Term& root = terms_[term];
  switch (root.kind) {
    case Term::Kind::kConstant: return root.value;
    case Term::Kind::kParameter: return argument(root.value);
    case Term::Kind::kSymbol: return std::nullopt;
    case Term::Kind::kOperator: break;
  }
  if (root.op == Operator::kCall) return of_call(term);
  if (root.op <= Operator::kNot) return std::nullopt;
  std::optional<int64_t> result = of(term + 1);
  for (TermId next = terms_[term + 1].end; result && next < root.end; next = terms_[next].end) {
    const auto operand = of(next);
    result = operand ? known_result(root.op, *result, *operand) : std::nullopt;
  }
  return result;
}

}  // namespace flowverify::pypto
