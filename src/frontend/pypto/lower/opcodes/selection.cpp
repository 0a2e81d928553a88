#include <utility>

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto::rows {
namespace {

constexpr std::string_view kComparison = "op_attr_cmp_operation";
constexpr std::string_view kPackedResult = "op_attr_cmp_mode";
constexpr std::string_view kPackedCondition = "op_attr_whereBitMode";
constexpr double kLittleBitOrder = 1;

void emit_comparison(Context& op, const Aligned& aligned) {
  constexpr std::string_view kOperations[] = {"equal",      "not_equal", "less",
                                              "less_equal", "greater",   "greater_equal"};
  const std::string_view operation = kOperations[integer_in(op, kComparison, 0, std::size(kOperations) - 1)];
  if (!flag(op, kPackedResult)) return op.emit(operation, aligned.inputs, {aligned.output(op)});

  const Value bits = computed(op, operation, aligned.inputs, DType::kBool, aligned.covered);
  const auto packed = [&](const Extents& extents) {
    return with_last(extents, per_up(op, extents.back(), 8));
  };
  const Value bytes = narrowed(op.output(0, packed(aligned.result)), packed(aligned.covered));
  op.emit("packbits", {bits.region}, {bytes.region}, {kLittleBitOrder});
}

void lower_compare(Context& op) { emit_comparison(op, align(op, {input_with_axes(op, 0), op.input(1)})); }

// The scalar is rounded to the tensor's float type first, or nothing would equal 0.1.
void lower_compare_scalar(Context& op) {
  const Value x = input_with_axes(op, 0);
  const ir::Number number = scalar_of(op);
  const bool keeps_type =
      !is_float(x.type) || (is_float(number.type) && size_of(number.type) < size_of(x.type));
  Aligned aligned = align(op, {x});
  aligned.inputs.emplace_back(keeps_type ? number : retyped(number, x.type));
  emit_comparison(op, aligned);
}

// A condition of bytes holds eight truth values in each.
Value condition_of(Context& op) {
  Value condition = input_with_axes(op, 0);
  const bool packed = condition.type == DType::kU8;
  if (choice(op, kPackedCondition, 2, packed) != packed) unsupported_value(op, kPackedCondition, !packed);
  if (!packed) return condition;
  const Extents extents = with_last(condition.extents(), times(op, condition.extents().back(), 8));
  Value bits = computed(op, "unpackbits", {condition.region}, DType::kU8, extents, {kLittleBitOrder});
  bits.shape = condition.shape;
  bits.shape[last_axis(bits)] = ir::kUnknownSize;
  return bits;
}

// Each side is a scalar, or else the next input.
void emit_where(Context& op, const std::optional<ir::Number>& if_true,
                const std::optional<ir::Number>& if_false) {
  std::vector<Value> values;
  for (const auto& side : {if_true, if_false}) {
    if (!side) values.push_back(op.input(values.size() + 1));
  }
  values.push_back(condition_of(op));
  const Aligned aligned = align(op, std::move(values));
  std::vector<ir::Operand> inputs{aligned.inputs.back()};
  auto tensor = aligned.inputs.begin();
  for (const auto& side : {if_true, if_false}) {
    inputs.push_back(side ? retyped(*side, op.output_type(0)) : *tensor++);
  }
  op.emit("where", std::move(inputs), {aligned.output(op)});
}

void lower_where_scalars(Context& op) {
  const std::vector<ir::Number> sides = required(op, kScalarList, op.numbers(kScalarList));
  if (sides.size() != 2) unsupported(op, std::string(kScalarList) + " of another length");
  emit_where(op, sides[0], sides[1]);
}

}  // namespace

std::vector<Opcode> selection_opcodes() {
  constexpr std::string_view kCompares = "a comparison, and packbits in bit mode";
  constexpr std::string_view kSelects = "where, after unpackbits in bit mode";
  return {
      vector_row("CMP", kCompares, lower_compare, {kComparison, kPackedResult}),
      vector_row("CMPS", kCompares, lower_compare_scalar, {kComparison, kPackedResult, kScalar}),
      vector_row("WHERE_TT", kSelects, [](Context& op) { emit_where(op, {}, {}); }, {kPackedCondition}),
      vector_row("WHERE_TS", kSelects, [](Context& op) { emit_where(op, {}, scalar_of(op)); },
                 {kPackedCondition, kScalar}),
      vector_row("WHERE_ST", kSelects, [](Context& op) { emit_where(op, scalar_of(op), {}); },
                 {kPackedCondition, kScalar}),
      vector_row("WHERE_SS", kSelects, lower_where_scalars, {kPackedCondition, kScalarList}),
  };
}

}  // namespace flowverify::pypto::rows
