#include "frontend/pypto/lower/opcodes/row_helpers.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace flowverify::pypto::rows {
namespace {

using ir::ExprId;
using ir::ExprKind;

ExprId with_constant(Context& op, ExprKind kind, ExprId extent, int64_t count) {
  return op.exprs().binary(kind, extent, op.exprs().constant(count));
}

ExprId leading_extent(Context& op, const Extents& candidates, Leader leader) {
  if (leader == Leader::kFirst) return candidates.front();
  ExprId smallest = candidates.front();
  for (const ExprId extent : candidates) {
    if (!op.exprs().constant_value(extent)) return extent;
    smallest = least(op, smallest, extent);
  }
  return smallest;
}

}  // namespace

Opcode vector_row(std::string_view name, std::string_view meaning, std::function<void(Context&)> lower,
                  std::vector<std::string_view> attributes) {
  // How buffers are padded and shared, and which of two approximations the device uses.
  attributes.insert(attributes.end(), {"op_attr_row_pad", "exclude_buffer_reuse", "precision_type"});
  return {name, ir::Pipe::kVector, std::move(lower), std::move(attributes), meaning};
}

Opcode on_pipe(ir::Pipe pipe, Opcode row) {
  row.pipe = pipe;
  return row;
}

void unsupported(const Context& op, std::string_view form) {
  throw UnsupportedForm(fmt::format("{} with {}", op.opcode(), form));
}

void unsupported_value(const Context& op, std::string_view attribute, int64_t value) {
  unsupported(op, fmt::format("{} = {}", attribute, value));
}

int64_t integer_in(const Context& op, std::string_view attribute, int64_t lowest, int64_t highest) {
  const int64_t value = required(op, attribute, op.integer(attribute));
  if (value < lowest || value > highest) unsupported_value(op, attribute, value);
  return value;
}

int64_t choice(const Context& op, std::string_view attribute, int64_t count, int64_t preset) {
  return op.has(attribute) ? integer_in(op, attribute, 0, count - 1) : preset;
}

bool flag(const Context& op, std::string_view attribute) { return choice(op, attribute, 2) == 1; }

int axis_of(const Context& op, std::string_view attribute, const Value& value) {
  const int count = value.shape.size();
  return (integer_in(op, attribute, -count, count - 1) + count) % count;
}

ir::Number scalar_of(Context& op) {
  if (const auto value = op.expression(kDynamicScalar)) return {DType::kI64, *value};
  return required(op, kScalar, op.number(kScalar));
}

ir::Number retyped(ir::Number number, DType type) {
  number.type = type;
  return number;
}

ir::Number integer_number(Context& op, int64_t value) { return {DType::kI64, op.exprs().constant(value)}; }

ExprId least(Context& op, ExprId a, ExprId b) { return op.exprs().binary(ExprKind::kMin, a, b); }
ExprId plus(Context& op, ExprId extent, int64_t count) {
  return with_constant(op, ExprKind::kAdd, extent, count);
}
ExprId times(Context& op, ExprId extent, int64_t count) {
  return with_constant(op, ExprKind::kMul, extent, count);
}
ExprId per(Context& op, ExprId extent, int64_t count) {
  return with_constant(op, ExprKind::kFloorDiv, extent, count);
}
ExprId per_up(Context& op, ExprId extent, int64_t count) {
  return per(op, plus(op, extent, count - 1), count);
}

Extents least(Context& op, const Extents& a, const Extents& b) {
  if (a.size() != b.size()) unsupported(op, fmt::format("operands of {} and {} axes", a.size(), b.size()));
  Extents result = a;
  for (size_t axis = 0; axis < a.size(); ++axis) result[axis] = least(op, a[axis], b[axis]);
  return result;
}

Extents with_last(Extents extents, ExprId last) {
  extents.back() = last;
  return extents;
}

Extents declared_extents(Context& op, int output) {
  Extents extents;
  for (const int64_t size : op.output_shape(output)) {
    if (size == ir::kUnknownSize) unsupported(op, "a result of unknown size");
    extents.push_back(op.exprs().constant(size));
  }
  return extents;
}

int last_axis(const Value& value) { return value.shape.size() - 1; }

void require_axes(const Context& op, const Value& value, int count) {
  if (value.shape.size() != count) {
    unsupported(op, fmt::format("an operand of {} axes in place of {}", value.shape.size(), count));
  }
}

Value input_with_axes(Context& op, int index) {
  Value value = op.input(index);
  if (value.shape.empty()) require_axes(op, value, 1);
  return value;
}

Value row_major_input(Context& op, int index) {
  if (op.is_nz(index)) unsupported(op, "an NZ operand, which the device reads as if it were row-major");
  return op.input(index);
}

Value narrowed(Value value, const Extents& extents) {
  for (size_t axis = 0; axis < extents.size(); ++axis) value.region.axes.at(axis).extent = extents[axis];
  return value;
}

Value narrowed(Value value, int axis, ExprId extent) {
  value.region.axes.at(axis).extent = extent;
  return value;
}

Value starting_at(Context& op, Value value, ExprId first, int64_t step, ExprId count) {
  ir::Exprs& exprs = op.exprs();
  ir::Axis& axis = value.region.axes.back();
  const ExprId old_step = axis.step == ir::kNone ? exprs.constant(1) : axis.step;
  const ExprId skipped = exprs.binary(ExprKind::kMul, first, old_step);
  axis.offset = axis.offset == ir::kNone ? skipped : exprs.binary(ExprKind::kAdd, axis.offset, skipped);
  axis.extent = count;
  if (step != 1) axis.step = times(op, old_step, step);
  return value;
}

Value every(Context& op, const Value& value, int64_t first, int64_t step, ExprId count) {
  return starting_at(op, value, op.exprs().constant(first), step, count);
}

Value with_unit_axes(Context& op, const Value& value, int before, int after) {
  if (before < 0 || after < 0) unsupported(op, fmt::format("an operand of {} axes", value.shape.size()));
  if (before + after == 0) return value;
  Extents extents = value.extents();
  extents.insert(extents.begin(), before, op.exprs().constant(1));
  extents.insert(extents.end(), after, op.exprs().constant(1));
  Value result = op.reshaped(value, extents);
  result.shape = Dims::filled(extents.size(), 1);
  std::copy(value.shape.begin(), value.shape.end(), result.shape.begin() + before);
  return result;
}

Value computed(Context& op, std::string_view operation, std::vector<ir::Operand> inputs, DType type,
               const Extents& extents, ir::Attributes attributes) {
  Value result = op.temporary(type, extents);
  op.emit(operation, std::move(inputs), {result.region}, std::move(attributes));
  return result;
}

ir::Region Aligned::output(Context& op, int index) const {
  return narrowed(op.output(index, result), covered).region;
}

Aligned align(Context& op, std::vector<Value> values, Leader leader) {
  const int axes = values.front().shape.size();
  for (const Value& value : values) require_axes(op, value, axes);
  const ExprId one = op.exprs().constant(1);
  Aligned aligned;
  for (int axis = 0; axis < axes; ++axis) {
    const auto is_wide = [&](const Value& value) { return value.shape[axis] != 1; };
    const bool some_wide = std::any_of(values.begin(), values.end(), is_wide);
    const auto repeats = [&](const Value& value) { return some_wide && !is_wide(value); };

    Extents candidates;
    for (const Value& value : values) {
      if (!repeats(value)) candidates.push_back(value.region.axes[axis].extent);
    }
    ExprId covered = candidates.front();
    for (const ExprId extent : candidates) covered = least(op, covered, extent);
    for (Value& value : values) {
      if (!repeats(value)) continue;
      ExprId& extent = value.region.axes[axis].extent;
      extent = least(op, extent, one);
      covered = op.exprs().binary(ExprKind::kMul, covered, extent);
    }
    for (Value& value : values) {
      if (!repeats(value)) value.region.axes[axis].extent = covered;
    }
    aligned.result.push_back(leading_extent(op, candidates, leader));
    aligned.covered.push_back(covered);
  }
  for (Value& value : values) aligned.inputs.emplace_back(std::move(value.region));
  return aligned;
}

}  // namespace flowverify::pypto::rows
