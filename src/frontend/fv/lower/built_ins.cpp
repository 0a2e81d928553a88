// Functions that NumPy has and the operation table has not, or has in a plainer form.

#include <array>
#include <cmath>

#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/built_in_call.h"
#include "frontend/fv/lower/operators.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/views.h"

namespace flowverify::fv {
namespace {

enum class Fill : uint8_t { kNothing, kZeros, kOnes, kGiven };

// zeros(f32[2, 3]), zeros([2, 3], f32) or zeros_like(x).
template <Fill kFill>
Value lower_filled(Call& call) {
  Emitter& emitter = call.emitter;
  const Value first = call.value("shape");
  TypeName type;
  if (call.node.text.ends_with("_like")) {
    const Box model = as_box(emitter, first);
    type = {model.type, valid_sizes(emitter, model.shape)};
  } else if (first.as<TypeName>()) {
    type = *first.as<TypeName>();
  } else {
    type.shape = as_shape(emitter, first);
  }
  const Value fill = kFill == Fill::kGiven ? call.value("fill_value") : Scalar{emitter.constant(1)};
  if (const Node* given = call.next("dtype")) type.type = call.lowering.type(*given).type;
  if (kFill == Fill::kNothing || kFill == Fill::kZeros) {
    return temporary(emitter, type.type, sized(type), kFill == Fill::kZeros ? ir::kZeroFill : std::nullopt);
  }
  Box box = temporary(emitter, type.type, sized(type));
  store(emitter, box, fill);
  return box;
}

Value lower_array(Call& call) {
  const Box box = copy_of(call.emitter, call.value("object"));
  const Node* type = call.next("dtype");
  return type ? cast(call.emitter, box, call.lowering.type(*type).type) : box;
}

Value lower_arange(Call& call) {
  if (call.lowering.is_explicit()) return call_operation(call, "arange");
  Emitter& emitter = call.emitter;
  Value start = Scalar{emitter.constant(0)};
  Value stop = call.value("start");
  if (const Node* second = call.next("stop")) start = std::exchange(stop, call.lowering.value(*second));
  const Node* third = call.next("step");
  const Value step = third ? call.lowering.value(*third) : Scalar{emitter.constant(1)};

  Application application = application_of("arange", {start, step});
  if (const Node* type = call.next("dtype")) application.type = call.lowering.type(*type).type;
  ir::ExprId count = ir::kNone;
  if (start.as<Real>() || stop.as<Real>() || step.as<Real>()) {
    const auto known = [&](const Value& value) { return constant_number(emitter, value).value_or(NAN); };
    const double steps = std::ceil((known(stop) - known(start)) / known(step));
    if (!(std::abs(steps) < 0x1p62)) refuse("arange of floats needs constant bounds and a step other than 0");
    count = emitter.constant(static_cast<int64_t>(steps));
    if (!application.type) application.type = DType::kF32;
  } else {
    const ir::ExprId span =
        difference(emitter, as_scalar(emitter, start).expr, as_scalar(emitter, stop).expr);
    const ir::ExprId down = emitter.binary(ir::ExprKind::kFloorDiv, span, as_scalar(emitter, step).expr);
    count = difference(emitter, emitter.constant(0), down);
  }
  application.shape = valid_sizes(emitter, {count});
  return apply(emitter, std::move(application), call.destination);
}

Value lower_reshape(Call& call) {
  if (call.lowering.is_explicit()) return call_operation(call, "reshape");
  const Box box = as_box(call.emitter, call.value("x"));
  Shape shape = call.lowering.shape(call.need("shape"));
  while (const Node* size = call.next("")) shape.push_back(call.lowering.integer(*size));
  return reshape(call.emitter, box, shape);
}

Value lower_flatten(Call& call) {
  return reshape(call.emitter, as_box(call.emitter, call.value("x")), {call.emitter.constant(-1)});
}

// `axis` as a position among `count`.
int64_t axis_argument(Call& call, int64_t count) {
  const int64_t axis = as_constant(call.emitter, call.value("axis"), "'axis'");
  if (axis < -count || axis >= count) refuse("there is no axis {} among {}", axis, count);
  return axis < 0 ? axis + count : axis;
}

Value lower_expand_dims(Call& call) {
  const Box box = as_box(call.emitter, call.value("x"));
  std::vector<Index> indices(axis_argument(call, std::ssize(box.shape) + 1), {.kind = Index::Kind::kRange});
  indices.push_back({.kind = Index::Kind::kNewAxis});
  return subscript(call.emitter, box, std::move(indices));
}

Value lower_squeeze(Call& call) {
  const Box box = as_box(call.emitter, call.value("x"));
  Shape shape = valid_sizes(call.emitter, box.shape);
  if (call.positional().empty() && !call.has_keywords()) {
    std::erase(shape, call.emitter.constant(1));
  } else {
    shape.erase(shape.begin() + axis_argument(call, std::ssize(shape)));
  }
  return reshape(call.emitter, box, shape);
}

Value lower_view(Call& call) {
  if (!call.lowering.is_explicit()) refuse("'view' is for kernels marked 'explicit'; use reshape or bitcast");
  const Box box = call.lowering.box(call.need("x"));
  if (!call.emitter.is_local(box) || !box.region.axes.empty()) refuse("view needs all of a local tensor");
  const Shape shape = call.lowering.shape(call.need("shape"));
  if (shape.empty()) refuse("a view has at least one dimension");
  require_fits(call.emitter, box.type, shape);
  return framed(box, shape);
}

Value lower_broadcast_to(Call& call) {
  const Box source = as_box(call.emitter, call.value("x"));
  Box result = temporary(call.emitter, source.type, call.lowering.shape(call.need("shape")));
  result.weak = source.weak;
  store(call.emitter, result, source);
  note_broadcast(call.emitter, result, source);
  return result;
}

// These take the type second, where the table has the first attribute.
Value lower_retyped(Call& call) {
  const Value source = as_box(call.emitter, call.value("x"));
  return call_operation(call, call.node.text == "bitcast" ? "bitcast" : "cast", {source},
                        call.lowering.type(call.need("dtype")).type);
}

Value lower_len(Call& call) {
  const Value object = call.value("x");
  if (const auto* list = object.as<List>()) return Scalar{call.emitter.constant(std::ssize(list->items))};
  const auto* box = object.as<Box>();
  if (!box || box->shape.empty()) refuse("{} has no length", describe(call.emitter, object));
  return Scalar{valid_sizes(call.emitter, box->shape)[0]};
}

// Of a tensor, a reduction as in NumPy. Of single values, the smallest or largest as in Python.
Value lower_extreme(Call& call) {
  Value result = call.value("x");
  const auto* box = result.as<Box>();
  if (call.positional().empty() || (box && !box->shape.empty()) || result.as<List>()) {
    return call_operation(call, call.node.text, {result});
  }
  while (const Node* other = call.next("")) {
    result = binary_operator(call.emitter, call.node.text, result, call.lowering.value(*other));
  }
  return result;
}

Value lower_clip(Call& call) {
  const Value source = call.value("x");
  if (!source.as<Scalar>()) return call_operation(call, "clip", {source});
  const Value raised = binary_operator(call.emitter, "max", source, call.value("low"));
  return binary_operator(call.emitter, "min", raised, call.value("high"));
}

Value lower_abs(Call& call) {
  const Value source = call.value("x");
  if (!source.as<Scalar>()) return call_operation(call, "abs", {source});
  return binary_operator(call.emitter, "max", source, unary_operator(call.emitter, "-", source));
}

Value lower_square(Call& call) {
  const Value source = call.value("x");
  return binary_operator(call.emitter, "*", source, source, call.destination);
}

Value lower_ceil_div(Call& call) {
  const Value negated = unary_operator(call.emitter, "-", call.value("a"));
  return unary_operator(call.emitter, "-", binary_operator(call.emitter, "//", negated, call.value("b")));
}

template <ir::ExprKind kKind>
Value lower_as_in_c(Call& call) {
  const Scalar a = as_scalar(call.emitter, call.value("a"));
  return combine(call.emitter, kKind, a, as_scalar(call.emitter, call.value("b")));
}

constexpr auto kTensorBuiltIns = std::to_array<BuiltIn>({
    {"empty", lower_filled<Fill::kNothing>},
    {"zeros", lower_filled<Fill::kZeros>},
    {"ones", lower_filled<Fill::kOnes>},
    {"full", lower_filled<Fill::kGiven>},
    {"empty_like", lower_filled<Fill::kNothing>},
    {"zeros_like", lower_filled<Fill::kZeros>},
    {"ones_like", lower_filled<Fill::kOnes>},
    {"full_like", lower_filled<Fill::kGiven>},
    {"array", lower_array},
    {"stack", lower_array},
    {"arange", lower_arange},
    {"reshape", lower_reshape},
    {"flatten", lower_flatten},
    {"expand_dims", lower_expand_dims},
    {"squeeze", lower_squeeze},
    {"view", lower_view},
    {"broadcast_to", lower_broadcast_to},
    {"astype", lower_retyped},
    {"cast", lower_retyped},
    {"bitcast", lower_retyped},
    {"int", [](Call& call) { return call_conversion(call, DType::kI64); }},
    {"float", [](Call& call) { return call_conversion(call, DType::kF64); }},
    {"dot", [](Call& call) { return call_operation(call, "matmul"); }},
    {"len", lower_len},
    {"min", lower_extreme},
    {"max", lower_extreme},
    {"clip", lower_clip},
    {"abs", lower_abs},
    {"square", lower_square},
    {"ceil_div", lower_ceil_div},
    {"cdiv", lower_ceil_div},
    {"trunc_div", lower_as_in_c<ir::ExprKind::kDiv>},
    {"trunc_mod", lower_as_in_c<ir::ExprKind::kRem>},
});

}  // namespace

std::span<const BuiltIn> tensor_built_ins() { return kTensorBuiltIns; }

}  // namespace flowverify::fv
