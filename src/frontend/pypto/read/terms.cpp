#include "frontend/pypto/read/terms.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "frontend/json_value.h"

namespace flowverify::pypto {
namespace {

// Where the operands of GetTensorData lie, counted from the call.
constexpr TermId kReadNumber = 2;
constexpr TermId kSide = 3;
constexpr TermId kPosition = 4;
constexpr TermId kAddress = 5;

}  // namespace

std::vector<TermId> Terms::operands(TermId id) const {
  std::vector<TermId> result;
  for (TermId next = id + 1; next < terms_[id].end; next = terms_[next].end) result.push_back(next);
  return result;
}

std::string_view Terms::symbol(TermId id) const {
  return terms_[id].kind == Term::Kind::kSymbol ? symbols_[terms_[id].value] : std::string_view();
}

std::string_view Terms::callee(TermId id) const {
  const bool is_call = terms_[id].kind == Term::Kind::kOperator && terms_[id].op == Operator::kCall;
  return is_call ? symbol(id + 1) : std::string_view();
}

std::optional<PortRead> Terms::port_read(TermId id) const {
  if (!callee(id).starts_with("RUNTIME_GetTensorData") || terms_[id].end <= id + kAddress)
    return std::nullopt;
  for (const TermId operand : {kReadNumber, kSide, kPosition}) {
    if (terms_[id + operand].kind != Term::Kind::kConstant) return std::nullopt;
  }
  return PortRead{terms_[id + kSide].value != 0, terms_[id + kPosition].value};
}

void Terms::repoint_port_reads() {
  std::unordered_map<int64_t, TermId> addressed;
  for (const bool has_address : {true, false}) {
    for (TermId id = 0; id < size(); ++id) {
      if (!port_read(id) || (terms_[id + kAddress].kind != Term::Kind::kConstant) != has_address) continue;
      const TermId model = addressed.try_emplace(terms_[id + kReadNumber].value, id).first->second;
      if (has_address) continue;
      for (const TermId operand : {kSide, kPosition})
        terms_[id + operand].value = terms_[model + operand].value;
    }
  }
}

TermId Terms::leaf(Term::Kind kind, int64_t value) {
  terms_.push_back({.kind = kind, .end = size() + 1, .value = value});
  return size() - 1;
}

void Terms::parse_term(JsonCursor& items, int depth) {
  const Json& list = items.list();
  if (depth > limits::kNesting) list.refuse(fmt::format("it nests more than {} deep", limits::kNesting));
  const auto next = [&] {
    if (items.done()) list.refuse("the expression ends too soon");
    return items.next();
  };

  const auto kind = static_cast<Term::Kind>(next().integer(0, 2));
  if (kind == Term::Kind::kConstant) {
    leaf(kind, next().integer());
    return;
  }
  if (kind == Term::Kind::kSymbol) {
    const auto [known, is_new] = numbers_.try_emplace(std::string(next().text()), symbols_.size());
    if (is_new) symbols_.push_back(known->first);
    leaf(kind, known->second);
    return;
  }

  const auto op = static_cast<Operator>(next().integer(0, static_cast<int64_t>(Operator::kOr)));
  const bool counted = op >= Operator::kCall && op <= Operator::kMaxOfMany;
  const int64_t count = counted ? next().integer(1, limits::kNesting) : op <= Operator::kNot ? 1 : 2;
  const TermId id = leaf(kind, 0);
  for (int64_t i = 0; i < count; ++i) parse_term(items, depth + 1);
  terms_[id].op = op;
  terms_[id].end = size();
}

TermId Terms::parse(const Json& list) {
  JsonCursor items(list);
  const TermId id = size();
  parse_term(items, 0);
  if (!items.done()) list.refuse("there is more after the end of the expression");
  return id;
}

std::vector<TermId> Terms::parse_each(const Json& lists) {
  std::vector<TermId> ids;
  for (JsonCursor items(lists); !items.done();) ids.push_back(parse(items.next()));
  return ids;
}

}  // namespace flowverify::pypto
