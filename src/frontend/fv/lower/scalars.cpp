#include "frontend/fv/lower/scalars.h"

#include <map>

#include "base/error.h"
#include "frontend/fv/lower/tensors.h"

namespace flowverify::fv {
namespace {

using enum ir::ExprKind;

// A sum of multiples of expressions. The term under kNone is the constant.
class LinearForm {
 public:
  explicit LinearForm(const ir::Exprs& exprs) : exprs_(exprs) {}

  // False if a coefficient overflows.
  bool add(ir::ExprId id, std::optional<int64_t> factor) {
    if (!factor) return false;
    const ir::Expr& node = exprs_[id];
    if (node.kind == kAdd) return add(node.a, factor) && add(node.b, factor);
    if (node.kind == kSub) return add(node.a, factor) && add(node.b, ir::apply(kMul, *factor, -1));
    if (node.kind == kMul) {
      if (const auto a = exprs_.constant_value(node.a)) return add(node.b, ir::apply(kMul, *factor, *a));
      if (const auto b = exprs_.constant_value(node.b)) return add(node.a, ir::apply(kMul, *factor, *b));
    }
    if (node.kind == kConstant) factor = ir::apply(kMul, *factor, node.value);
    int64_t& total = terms[node.kind == kConstant ? ir::kNone : id];
    return factor && !__builtin_add_overflow(total, *factor, &total);
  }

  std::map<ir::ExprId, int64_t> terms;

 private:
  const ir::Exprs& exprs_;
};

std::optional<DType> arithmetic_type(std::optional<DType> a, std::optional<DType> b) {
  if (a == DType::kBool) a.reset();
  if (b == DType::kBool) b.reset();
  if (!a && !b) return std::nullopt;
  const DType type = promote(a.value_or(b.value_or(DType::kI64)), b.value_or(a.value_or(DType::kI64)));
  return size_of(type) < size_of(DType::kI32) ? DType::kI32 : type;
}

// `(a ^ b) & mask` becomes `(a & mask) ^ (b & mask)`. The interpreter follows which bits of a value that was
// read matter, and in this form it sees that the others do not.
ir::ExprId masked(Emitter& emitter, ir::ExprId expr, ir::ExprId mask) {
  const ir::Expr node = emitter.program.exprs[expr];
  if (node.kind != kBitXor) return emitter.binary(kBitAnd, expr, mask);
  const ir::ExprId left = masked(emitter, node.a, mask);
  return emitter.binary(kBitXor, left, masked(emitter, node.b, mask));
}

ir::ExprId scalar_operator(Emitter& emitter, ir::ExprKind kind, ir::ExprId a, ir::ExprId b) {
  if (kind == kBitAnd && emitter.known(b)) return masked(emitter, a, b);
  if (kind == kBitAnd && emitter.known(a)) return masked(emitter, b, a);
  return emitter.binary(kind, a, b);
}

}  // namespace

std::string describe(const Emitter& emitter, DType type, const Shape& shape) {
  std::string sizes;
  for (const ir::ExprId size : shape) {
    if (!sizes.empty()) sizes += ", ";
    const auto known = emitter.known(size);
    sizes += known ? std::to_string(*known) : "?";
  }
  return fmt::format("{}[{}]", name_of(type), sizes);
}

std::string describe(const Emitter& emitter, const Value& value) {
  if (const auto* box = value.as<Box>()) {
    const ir::Buffer& buffer = emitter.buffer_of(*box);
    if (buffer.kind == ir::Buffer::Kind::kCounters) return fmt::format("the counter '{}'", buffer.name);
    const std::string type = describe(emitter, box->type, box->shape);
    return emitter.is_local(*box) ? "a tensor " + type
                                  : fmt::format("{} of the window '{}'", type, buffer.name);
  }
  if (const auto* scalar = value.as<Scalar>()) {
    const auto known = emitter.known(scalar->expr);
    return known ? fmt::format("the integer {}", *known) : "an integer that only a run can tell";
  }
  if (const auto* real = value.as<Real>()) return fmt::format("the float {}", real->value);
  if (const auto* number = value.as<ir::Number>()) return fmt::format("an {} number", name_of(number->type));
  if (const auto* type = value.as<TypeName>()) return fmt::format("the type {}", name_of(type->type));
  if (const auto* list = value.as<List>()) return fmt::format("a list of {}", list->items.size());
  if (value.as<GroupName>()) return "a group";
  const auto* token = value.as<Token>();
  if (token && token->of_several_counters) return "a token, since only a wait for one counter gives a value";
  return token ? "a token" : "nothing";
}

bool is_scalar(const Emitter& emitter, const Value& value) {
  const auto* box = value.as<Box>();
  if (!box) return value.as<Scalar>() != nullptr;
  return box->shape.empty() && !is_float(box->type) &&
         emitter.buffer_of(*box).kind != ir::Buffer::Kind::kCounters;
}

Scalar as_scalar(Emitter& emitter, const Value& value) {
  if (const auto* scalar = value.as<Scalar>()) return *scalar;
  if (value.as<Box>()) require_data(emitter, *value.as<Box>());
  if (!is_scalar(emitter, value)) refuse("expected an integer, but this is {}", describe(emitter, value));
  Box box = *value.as<Box>();
  if (!box.region.frame.empty()) box = copy_of(emitter, box);
  ir::ExprId list = ir::kNone;
  for (size_t i = box.region.axes.size(); i-- > 0;)
    list = emitter.binary(kList, box.region.axes[i].offset, list);
  return {emitter.make({.kind = kLoad, .a = list, .value = box.region.buffer}), box.type};
}

int64_t as_constant(Emitter& emitter, const Value& value, std::string_view what) {
  const auto* scalar = value.as<Scalar>();
  const auto known = scalar ? emitter.known(scalar->expr) : std::nullopt;
  if (!known) refuse("{} must be a constant integer, but this is {}", what, describe(emitter, value));
  return *known;
}

std::optional<double> constant_number(const Emitter& emitter, const Value& value) {
  if (const auto* real = value.as<Real>()) return real->value;
  const auto* scalar = value.as<Scalar>();
  if (const auto known = scalar ? emitter.known(scalar->expr) : std::nullopt) return *known;
  return std::nullopt;
}

Shape as_shape(Emitter& emitter, const Value& value) {
  const auto* list = value.as<List>();
  if (!list) return {as_scalar(emitter, value).expr};
  Shape shape;
  for (const Value& item : list->items) shape.push_back(as_scalar(emitter, item).expr);
  return shape;
}

bool may_stand_for_token(const Emitter& emitter, const Value& value) {
  const auto* scalar = value.as<Scalar>();
  return scalar && !emitter.dataflow() && emitter.program.exprs[scalar->expr].kind == kScalar;
}

Shape valid_sizes(Emitter& emitter, Shape extents) {
  for (ir::ExprId& size : extents) {
    if (emitter.program.exprs[size].kind != kDim) size = emitter.binary(kMax, size, emitter.constant(0));
  }
  return extents;
}

ir::ExprId as_truth(Emitter& emitter, const Value& value) {
  if (const auto* box = value.as<Box>(); box && !box->shape.empty()) {
    require_data(emitter, *box);
    refuse("a condition is one value, but this is {}; use any() or all()", describe(emitter, value));
  }
  const Scalar scalar = as_scalar(emitter, value);
  return scalar.type == DType::kBool ? scalar.expr
                                     : emitter.binary(kNotEqual, scalar.expr, emitter.constant(0));
}

ir::ExprId narrow(Emitter& emitter, ir::ExprId expr, DType type) {
  if (!is_integer(type) || type == DType::kI64) return expr;
  const ir::Expr node = emitter.program.exprs[expr];
  if (node.kind == kNarrow && node.value == static_cast<int64_t>(type)) return expr;
  if (node.kind == kLoad && emitter.program.buffers[node.value].type == type) return expr;
  if (node.kind == kConstant && (node.value >= 0 || is_signed(type))) {
    std::array<std::byte, sizeof(int64_t)> element{};
    store_int(element.data(), type, node.value);
    if (load_int(element.data(), type) == node.value) return expr;
  }
  return emitter.make({.kind = kNarrow, .a = expr, .value = static_cast<int64_t>(type)});
}

std::optional<DType> common_scalar_type(std::optional<DType> a, std::optional<DType> b) {
  return a == b ? a : arithmetic_type(a, b);
}

Scalar combine(Emitter& emitter, ir::ExprKind kind, const Scalar& a, const Scalar& b) {
  const ir::ExprId result = scalar_operator(emitter, kind, a.expr, b.expr);
  const bool both_truths = a.type == DType::kBool && b.type == DType::kBool;
  if ((kind >= kEqual && kind <= kOr) || (both_truths && kind >= kBitAnd && kind <= kBitXor)) {
    return {result, DType::kBool};
  }
  const auto type = emitter.infers_types ? arithmetic_type(a.type, b.type) : std::nullopt;
  return {type ? narrow(emitter, result, *type) : result, type};
}

ir::ExprId difference(Emitter& emitter, ir::ExprId end, ir::ExprId begin) {
  LinearForm form(emitter.program.exprs);
  if (!form.add(end, 1) || !form.add(begin, -1)) return emitter.binary(kSub, end, begin);
  const size_t terms = form.terms.size();
  std::erase_if(form.terms, [](const auto& term) { return term.second == 0; });
  if (form.terms.size() == terms && !emitter.known(end)) return emitter.binary(kSub, end, begin);
  ir::ExprId sum = emitter.constant(0);
  for (const auto& [term, factor] : form.terms) {
    const ir::ExprId times = emitter.constant(factor);
    sum = emitter.binary(kAdd, sum, term == ir::kNone ? times : emitter.binary(kMul, term, times));
  }
  return sum;
}

}  // namespace flowverify::fv
