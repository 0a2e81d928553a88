#include <algorithm>
#include <numeric>
#include <utility>

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto::rows {
namespace {

using ir::ExprId;

constexpr std::string_view kShapeAttribute = "op_attr_shape";
constexpr std::string_view kValidShape = "op_attr_validShape";
constexpr std::string_view kExpandedAxes = "op_attr_expand_dims";
constexpr std::string_view kPermutation = "perm";
constexpr std::string_view kPadding[] = {"op_attr_pad_right", "op_attr_pad_bottom"};
constexpr std::string_view kUpper = "is_upper";
constexpr std::string_view kRangeStart = "op_attr_START";
constexpr std::string_view kRangeStep = "op_attr_STEP";
constexpr std::string_view kRangeSize = "op_attr_SIZE";

std::optional<Extents> extents_given(Context& op) {
  if (auto stated = op.stated_extents(0)) return stated;
  auto extents = op.expressions(kValidShape);
  return extents && extents->size() == op.output_shape(0).size() ? extents : std::nullopt;
}

Extents extents_to_fill(Context& op) {
  const std::optional<Extents> given = extents_given(op);
  return given ? *given : declared_extents(op, 0);
}

void lower_fill(Context& op) {
  op.emit("copy", {retyped(scalar_of(op), op.output_type(0))}, {op.output(0, extents_to_fill(op)).region});
}

// An axis that grows repeats its first element, even if the input has a whole block there.
void emit_expansion(Context& op, Value x, const std::optional<Extents>& given) {
  const Dims shape = op.output_shape(0);
  require_axes(op, x, shape.size());
  const std::vector<int64_t> named = op.integers(kExpandedAxes).value_or(std::vector<int64_t>());
  Extents result = given.value_or(x.extents());
  Extents covered = result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const ExprId extent = x.extents()[axis];
    if (x.shape[axis] == shape[axis] && std::find(named.begin(), named.end(), axis) == named.end()) {
      covered[axis] = least(op, result[axis], extent);
      x = narrowed(x, axis, covered[axis]);
      continue;
    }
    if (!given) result[axis] = declared_extents(op, 0)[axis];
    x = narrowed(x, axis, least(op, extent, op.exprs().constant(1)));
    covered[axis] = op.exprs().binary(ir::ExprKind::kMul, result[axis], x.extents()[axis]);
  }
  op.emit("copy", {x.region}, {narrowed(op.output(0, result), covered).region});
}

void emit_permutation(Context& op, const Value& x, const std::vector<int64_t>& order,
                      std::string_view attribute) {
  std::vector<int64_t> axes(x.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end())) {
    unsupported(op, std::string(attribute) + " that is no order of its axes");
  }
  Extents extents;
  for (const int64_t axis : order) extents.push_back(x.extents()[axis]);
  op.emit("transpose", {x.region}, {op.output(0, extents).region}, {order.begin(), order.end()});
}

void lower_permute(Context& op) {
  emit_permutation(op, op.input(0), required(op, kPermutation, op.integers(kPermutation)), kPermutation);
}

void lower_swap(Context& op) {
  const Value x = op.input(0);
  const std::vector<int64_t> pair = required(op, kShapeAttribute, op.integers(kShapeAttribute));
  const auto is_axis = [&](int64_t axis) { return axis >= 0 && axis < x.shape.size(); };
  if (pair.size() != 2 || !is_axis(pair[0]) || !is_axis(pair[1])) {
    unsupported(op, std::string(kShapeAttribute) + " that is no pair of its axes");
  }
  std::vector<int64_t> order(x.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[pair[0]], order[pair[1]]);
  emit_permutation(op, x, order, kShapeAttribute);
}

void emit_padded(Context& op, const Value& x, const Extents& extents) {
  const Value kept = narrowed(x, least(op, x.extents(), extents));
  op.emit("pad", {kept.region, retyped(scalar_of(op), x.type)}, {op.output(0, extents).region});
}

void lower_pad(Context& op) {
  const Value x = op.input(0);
  Extents extents = x.extents();
  for (int back = 0; back < std::min(x.shape.size(), 2); ++back) {
    ExprId& extent = extents[last_axis(x) - back];
    extent = plus(op, extent, integer_in(op, kPadding[back], 0));
  }
  emit_padded(op, x, op.stated_extents(0).value_or(extents));
}

void lower_triangle(Context& op) {
  const Value x = op.input(0);
  const ir::Number diagonal{DType::kI64, required(op, kDynamicScalar, op.expression(kDynamicScalar))};
  op.emit(integer_in(op, kUpper, 0, 1) == 1 ? "triu" : "tril", {x.region, diagonal},
          {op.output(0, x.extents()).region});
}

// Two operands of one shape, with a temporary that holds both along its last axis.
struct Halves {
  Aligned aligned;
  ExprId length;
  Value both;
};

Halves halves_of(Context& op) {
  const Value first = input_with_axes(op, 0);
  const Aligned aligned = align(op, {first, op.input(1)}, Leader::kFirst);
  const ExprId length = aligned.covered.back();
  return {aligned, length, op.temporary(first.type, with_last(aligned.covered, times(op, length, 2)))};
}

void lower_interleave(Context& op) {
  const Halves halves = halves_of(op);
  op.emit("interleave", halves.aligned.inputs, {halves.both.region});
  for (int i = 0; i < 2; ++i) {
    const Value half = starting_at(op, halves.both, times(op, halves.length, i), 1, halves.length);
    op.emit("copy", {half.region}, {halves.aligned.output(op, i)});
  }
}

void lower_deinterleave(Context& op) {
  const Halves halves = halves_of(op);
  op.emit("concatenate", halves.aligned.inputs, {halves.both.region}, {-1});
  for (int i = 0; i < 2; ++i) {
    op.emit("copy", {every(op, halves.both, i, 2, halves.length).region}, {halves.aligned.output(op, i)});
  }
}

void emit_every(Context& op, int output, int64_t first, int64_t step) {
  const Value x = input_with_axes(op, 0);
  const Value taken = every(op, x, first, step, per(op, x.extents().back(), step));
  op.emit("copy", {taken.region}, {op.output(output, taken.extents()).region});
}

void lower_deinterleave_one(Context& op) {
  for (int i = 0; i < 2; ++i) emit_every(op, i, i, 2);
}

constexpr std::string_view kPattern = "op_attr_patternMode";

void lower_pattern(Context& op) {
  constexpr std::pair<int, int> kFirstAndStep[] = {{0, 2}, {1, 2}, {0, 4}, {1, 4}, {2, 4}, {3, 4}, {0, 1}};
  const auto [first, step] = kFirstAndStep[integer_in(op, kPattern, 1, std::size(kFirstAndStep)) - 1];
  emit_every(op, 0, first, step);
}

// A tile's positions start at its dynamic scalar. They are scaled in 64 bits, so tiles round as the whole
// does.
void lower_range(Context& op) {
  const Extents extents{op.exprs().constant(integer_in(op, kRangeSize, 0, INT32_MAX))};
  const ir::Number first{DType::kI64, op.expression(kDynamicScalar).value_or(op.exprs().constant(0))};
  const DType wide = is_float(op.output_type(0)) ? DType::kF64 : DType::kI64;
  const Value steps = computed(op, "arange", {first, integer_number(op, 1)}, wide, extents);
  op.emit("multiply", {steps.region, required(op, kRangeStep, op.number(kRangeStep))}, {steps.region});
  op.emit("add", {steps.region, required(op, kRangeStart, op.number(kRangeStart))},
          {op.output(0, extents).region});
}

// The list holds the key, the high half of the counter, the rounds and the result's type.
void lower_uniform(Context& op) {
  const std::vector<int64_t> state = required(op, kScalarList, op.integers(kScalarList));
  if (state.size() != 4) unsupported(op, std::string(kScalarList) + " of another length");
  if (state[2] != 7 && state[2] != 10) unsupported(op, std::to_string(state[2]) + " rounds");
  const ir::Number counter{DType::kI64, required(op, kDynamicScalar, op.expression(kDynamicScalar))};
  op.emit("uniform", {integer_number(op, state[0]), counter, integer_number(op, state[1])},
          {op.output(0, declared_extents(op, 0)).region}, {static_cast<double>(state[2])});
}

}  // namespace

std::vector<Opcode> layout_opcodes() {
  using ir::Pipe;
  const auto swap_row = [](std::string_view name) {
    return vector_row(name, "transpose", lower_swap, {kShapeAttribute});
  };
  const auto permute_row = [](std::string_view name) {
    return on_pipe(Pipe::kScalar, vector_row(name, "transpose", lower_permute, {kPermutation, kValidShape}));
  };
  return {
      vector_row("VEC_DUP", "copy of a scalar", lower_fill,
                 {kScalar, kDynamicScalar, kShapeAttribute, kValidShape}),
      vector_row("EXPAND", "copy, broadcast",
                 [](Context& op) { emit_expansion(op, op.input(0), extents_given(op)); },
                 {kExpandedAxes, kShapeAttribute, kValidShape}),
      vector_row("BRCB", "copy, broadcast",
                 [](Context& op) { emit_expansion(op, op.input(0), std::nullopt); }),
      swap_row("TRANSPOSE_VNCHWCONV"),
      on_pipe(Pipe::kMteIn, swap_row("TRANSPOSE_MOVEIN")),
      on_pipe(Pipe::kMteOut, swap_row("TRANSPOSE_MOVEOUT")),
      permute_row("PERMUTE"),
      permute_row("PERMUTE_ELEMENT"),
      on_pipe(Pipe::kScalar, vector_row("PAD", "pad", lower_pad, {kScalar, kPadding[0], kPadding[1]})),
      vector_row("FILLPAD", "pad", [](Context& op) { emit_padded(op, op.input(0), declared_extents(op, 0)); },
                 {kScalar}),
      vector_row("TRIUL", "triu or tril", lower_triangle, {kDynamicScalar, kUpper}),
      vector_row("INTERLEAVE", "interleave", lower_interleave),
      vector_row("DEINTERLEAVE", "copy, strided", lower_deinterleave),
      vector_row("DEINTERLEAVE_SINGLE", "copy, strided", lower_deinterleave_one),
      vector_row("GATHER_MASK", "copy, strided", lower_pattern, {kPattern}),
      vector_row("GATHER_MASK_BUILDIN", "copy, strided", lower_pattern, {kPattern}),
      vector_row("RANGE", "arange", lower_range, {kRangeStart, kRangeStep, kRangeSize, kDynamicScalar}),
      vector_row("UNIFORM", "uniform", lower_uniform, {kScalarList, kDynamicScalar, "op_attr_SHAPE"}),
  };
}

}  // namespace flowverify::pypto::rows
