#include "frontend/pypto/lower/scalars.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {
namespace {

using ir::ExprKind;

class ScalarLowering {
 public:
  ScalarLowering(Stage& stage, const Terms& terms, Symbols& symbols)
      : stage_(stage), algebra_(stage.writer.algebra()), terms_(terms), symbols_(symbols) {}

  ExprId value(TermId id) {
    const Term& term = terms_[id];
    switch (term.kind) {
      case Term::Kind::kConstant: return algebra_.constant(term.value);
      case Term::Kind::kParameter: return symbols_.parameter(term.value);
      case Term::Kind::kSymbol: return symbol(terms_.symbol(id));
      case Term::Kind::kOperator: break;
    }
    if (term.op == Operator::kCall) return call(id);
    const std::vector<TermId> operands = terms_.operands(id);
    ExprId result = value(operands[0]);
    if (term.op == Operator::kMinus) return algebra_.sub(algebra_.constant(0), result);
    if (term.op == Operator::kNot) return algebra_.exprs().make({.kind = ExprKind::kNot, .a = result});
    for (size_t i = 1; i < operands.size(); ++i) result = binary(term.op, result, value(operands[i]));
    return result;
  }

 private:
  using Arguments = std::span<const TermId>;
  struct Builtin {
    std::string_view name;
    size_t arguments;  // at least
    ExprId (*lower)(ScalarLowering&, Arguments);
  };

  ExprId symbol(std::string_view name) {
    if (const auto index = stage_.loop_indices.find(name); index != stage_.loop_indices.end()) {
      return algebra_.exprs().make({.kind = ExprKind::kScalar, .value = index->second});
    }
    if (const auto extent = extent_symbol(name)) {
      if (const auto known = symbols_.valid_extent(extent->tensor, extent->axis)) return *known;
    }
    throw UnsupportedForm(fmt::format("the scalar symbol '{}' is not known", name));
  }

  ExprId binary(Operator op, ExprId a, ExprId b) {
    using enum Operator;
    ir::Exprs& exprs = algebra_.exprs();
    switch (op) {
      case kAdd: return algebra_.add(a, b);
      case kSub: return algebra_.sub(a, b);
      case kMul: return algebra_.mul(a, b);
      case kDiv: return exprs.binary(ExprKind::kDiv, a, b);
      case kRem: return exprs.binary(ExprKind::kRem, a, b);
      case kEqual: return exprs.binary(ExprKind::kEqual, a, b);
      case kNotEqual: return exprs.binary(ExprKind::kNotEqual, a, b);
      case kLess: return exprs.binary(ExprKind::kLess, a, b);
      case kLessEqual: return exprs.binary(ExprKind::kLessEqual, a, b);
      case kGreater: return exprs.binary(ExprKind::kLess, b, a);
      case kGreaterEqual: return exprs.binary(ExprKind::kLessEqual, b, a);
      case kAnd: return exprs.binary(ExprKind::kAnd, a, b);
      case kOr: return exprs.binary(ExprKind::kOr, a, b);
      case kMax:
      case kMaxOfMany: return algebra_.max(a, b);
      default:
        // A pass caps offsets at this. Without the cap, one so large is out of bounds all the same.
        return algebra_.value_of(b) == std::numeric_limits<int32_t>::max() ? a : algebra_.min(a, b);
    }
  }

  int64_t constant(TermId id) {
    const auto known = algebra_.value_of(value(id));
    if (!known) throw UnsupportedForm("a scalar function's argument is not a constant");
    if (*known < 0 || *known > limits::kStatements) misfit("a scalar function is given {}", *known);
    return *known;
  }

  const Variable& argument(TermId id) {
    const std::string_view name = terms_.symbol(id);
    const Variable* found = name.starts_with("ARG_") ? stage_.slots.argument_named(name.substr(4)) : nullptr;
    if (found == nullptr) throw UnsupportedForm(fmt::format("'{}' is none of the kernel's arguments", name));
    return *found;
  }

  static ExprId rank(ScalarLowering& self, Arguments given) {
    const int32_t group = checked_group(self.stage_, self.constant(given[0]));
    return self.algebra_.exprs().make({.kind = ExprKind::kRank, .value = group});
  }

  static ExprId dimensions(ScalarLowering& self, Arguments given) {
    return self.algebra_.constant(self.argument(given[0]).declared.size());
  }

  static ExprId dimension(ScalarLowering& self, Arguments given) {
    const Storage& storage = *self.argument(given[0]).storage;
    const int64_t axis = self.constant(given[1]);
    if (axis >= std::ssize(storage.shape)) misfit("{} has no dimension {}", storage.name, axis);
    return storage.shape[axis];
  }

  static ExprId element(ScalarLowering& self, Arguments given) {
    const Variable& variable = self.argument(given[0]);
    const Storage& storage = *variable.storage;
    Extents indices;
    for (const TermId index : given.subspan(2)) indices.push_back(self.value(index));
    if (indices.size() != storage.shape.size()) {
      misfit("{} has {} dimensions, and is given {} indices", storage.name, storage.shape.size(),
             indices.size());
    }
    if (storage.is_reshaped)
      throw UnsupportedForm(fmt::format(
          "a scalar is read from {}, which is another argument under another shape", storage.name));
    const ExprId load = self.algebra_.exprs().load(storage.buffer, indices);
    self.stage_.writer.guard_load(load, {variable.token});
    return load;
  }

  static ExprId valid_part(ScalarLowering& self, Arguments given) {
    const ExprId valid = self.value(given[0]);
    const ExprId left = self.algebra_.sub(valid, self.value(given[1]));
    return self.algebra_.clamp(left, self.value(given[2]));
  }

  template <Operator kOperator>
  static ExprId compare(ScalarLowering& self, Arguments given) {
    const ExprId a = self.value(given[0]);
    return self.binary(kOperator, a, self.value(given[1]));
  }

  static ExprId parameter(ScalarLowering& self, Arguments given) {
    return self.symbols_.parameter(self.constant(given[0]));
  }

  // An operand's parameters are an address, then its offset, shape, raw shape and valid shape.
  template <int kList>
  static ExprId operand_parameter(ScalarLowering& self, Arguments given) {
    const int64_t list = self.constant(given[1]) + 1 + kList * self.constant(given[0]);
    return self.symbols_.parameter(list + self.constant(given[2]));
  }

  ExprId call(TermId id) {
    static constexpr std::array<Builtin, 11> kBuiltins = {{
        {"RUNTIME_COA_GET_PARAM_OFFSET", 3, operand_parameter<0>},
        {"RUNTIME_COA_GET_PARAM_VALID_SHAPE", 3, operand_parameter<3>},
        {"RUNTIME_COA_GET_PARAM_RAW_SHAPE", 3, operand_parameter<2>},
        {"RUNTIME_COA_GET_PARAM", 1, parameter},
        {"RUNTIME_GetHcclRankId", 1, rank},
        {"RUNTIME_GetInputShapeDimSize", 1, dimensions},
        {"RUNTIME_GetInputShapeDim", 2, dimension},
        {"RUNTIME_GetInputData", 2, element},
        {"RUNTIME_GetViewValidShapeDim", 3, valid_part},
        {"RUNTIME_IsLoopBegin", 2, compare<Operator::kEqual>},
        {"RUNTIME_IsLoopEnd", 2, compare<Operator::kGreaterEqual>},
    }};
    if (const auto port = terms_.port_read(id)) return symbols_.first_element(*port);
    const std::string_view name = terms_.callee(id);
    const std::vector<TermId> operands = terms_.operands(id);
    for (const Builtin& builtin : kBuiltins) {
      if (builtin.name != name) continue;
      if (operands.size() <= builtin.arguments) misfit("{} has too few arguments", name);
      return builtin.lower(*this, Arguments(operands).subspan(1));
    }
    throw UnsupportedForm(fmt::format("the scalar function '{}' is not known", name));
  }

  Stage& stage_;
  Algebra& algebra_;
  const Terms& terms_;
  Symbols& symbols_;
};

}  // namespace

std::optional<ExtentSymbol> extent_symbol(std::string_view name) {
  const auto number_after = [&](std::string_view prefix, int64_t& number) {
    if (!name.starts_with(prefix)) return false;
    const auto parsed = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    name.remove_prefix(parsed.ptr - name.data());
    return parsed.ec == std::errc();
  };
  ExtentSymbol symbol;
  if (number_after("sym_", symbol.tensor) && number_after("_dim_", symbol.axis) && name.empty())
    return symbol;
  return std::nullopt;
}

ExprId Symbols::parameter(int64_t /*position*/) { misfit("a call's parameter is read outside any call"); }

ExprId Symbols::first_element(PortRead /*port*/) {
  throw UnsupportedForm("a loop or branch reads a tensor that is no argument");
}

std::optional<ExprId> Symbols::valid_extent(Magic /*tensor*/, int64_t /*axis*/) { return std::nullopt; }

std::optional<ExprId> lower_if_known(Stage& stage, const Terms& terms, TermId term, Symbols& symbols) {
  for (TermId id = term; id < terms[term].end; ++id) {
    const auto extent = extent_symbol(terms.symbol(id));
    if (extent && !symbols.valid_extent(extent->tensor, extent->axis)) return std::nullopt;
  }
  return lower(stage, terms, term, symbols);
}

ExprId lower(Stage& stage, const Terms& terms, TermId term, Symbols& symbols) {
  return ScalarLowering(stage, terms, symbols).value(term);
}

int32_t checked_group(Stage& stage, std::optional<int64_t> group) {
  if (!group || *group < 0 || *group >= std::ssize(stage.groups)) {
    misfit("it names a group that the recording lacks");
  }
  return stage.groups[*group];
}

}  // namespace flowverify::pypto
