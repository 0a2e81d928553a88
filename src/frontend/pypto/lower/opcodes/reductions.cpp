#include <limits>

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto::rows {
namespace {

constexpr std::string_view kReducedAxis = "op_attr_AXIS";

// One operation for each result.
Opcode reduction_row(std::string_view name, std::string_view meaning,
                     std::vector<std::string_view> operations) {
  const auto lower = [operations = std::move(operations)](Context& op) {
    const Value x = op.input(0);
    const int axis = axis_of(op, kReducedAxis, x);
    Extents extents = x.extents();
    extents[axis] = op.exprs().constant(1);
    for (size_t i = 0; i < operations.size(); ++i) {
      op.emit(operations[i], {x.region}, {op.output(i, extents).region}, {static_cast<double>(axis), 1});
    }
  };
  return vector_row(name, meaning, lower, {kReducedAxis});
}

Opcode reduction_row(std::string_view name, std::string_view operation) {
  return reduction_row(name, operation, {operation});
}

// The value that changes nothing.
double identity_of(std::string_view operation, DType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (operation == "maximum") return is_float(type) ? -kInfinity : lowest_value(type);
  if (operation == "minimum") return is_float(type) ? kInfinity : largest_value(type);
  return operation == "add" ? -0.0 : 1.0;
}

// A step of a tiled reduction. The second operand may be the shorter, and the first stands where it is.
Opcode pair_row(std::string_view name, std::string_view operation) {
  return vector_row(name, operation, [=](Context& op) {
    const Value first = op.input(0);
    Value second = op.input(1);
    const Extents extents = first.extents();
    if (second.extents() != extents) {
      const Value common = narrowed(second, least(op, extents, second.extents()));
      const ir::Number identity{.type = second.type, .literal = identity_of(operation, second.type)};
      second = computed(op, "pad", {common.region, identity}, second.type, extents);
    }
    op.emit(operation, {first.region, second.region}, {op.output(0, extents).region});
  });
}

// Two values, each with its position. The first stays unless the second beats it, and a NaN beats a number.
Opcode pair_position_row(std::string_view name, std::string_view stays) {
  const auto lower = [=](Context& op) {
    const Aligned aligned = align(op, {op.input(0), op.input(1), op.input(2), op.input(3)}, Leader::kFirst);
    const std::vector<ir::Operand>& in = aligned.inputs;
    const Value first = computed(op, stays, {in[0], in[2]}, DType::kBool, aligned.covered);
    const Value nan = computed(op, "isnan", {in[0]}, DType::kBool, aligned.covered);
    op.emit("logical_or", {first.region, nan.region}, {first.region});
    for (int i = 0; i < 2; ++i) op.emit("where", {first.region, in[i], in[i + 2]}, {aligned.output(op, i)});
  };
  return vector_row(name, "a comparison, where", lower, {kReducedAxis});
}

Opcode scan_row(std::string_view name, std::string_view operation) {
  constexpr std::string_view kIsSum = "op_attr_flag";
  const auto lower = [=](Context& op) {
    const bool is_sum = operation == "cumsum";
    if (choice(op, kIsSum, 2, is_sum) != is_sum) unsupported_value(op, kIsSum, !is_sum);
    const Value x = op.input(0);
    const double axis = axis_of(op, kAxis, x);
    op.emit(operation, {x.region}, {op.output(0, x.extents()).region}, {axis});
  };
  return vector_row(name, operation, lower, {kAxis, kIsSum});
}

void lower_sum_of_inputs(Context& op) {
  std::vector<Value> parts{op.input(0)};
  for (int i = 1; i < op.inputs(); ++i) parts.push_back(op.input(i));
  const Aligned aligned = align(op, parts, Leader::kFirst);
  const Value total = computed(op, "copy", {aligned.inputs[0]}, parts[0].type, aligned.covered);
  for (size_t i = 1; i < parts.size(); ++i) op.emit("add", {total.region, aligned.inputs[i]}, {total.region});
  op.emit("cast", {total.region}, {aligned.output(op)});
}

// For each column of scaled scores: the exponentials, their maximum and their sum.
void lower_block_softmax(Context& op) {
  const Value scores = op.input(0);
  require_axes(op, scores, 2);
  const Extents extents = scores.extents();
  const Extents row{op.exprs().constant(1), extents[1]};
  const Value work = computed(op, "multiply", {scores.region, scalar_of(op)}, DType::kF32, extents);
  const Value largest = op.output(1, row);
  op.emit("max", {work.region}, {largest.region}, {0, 1});
  op.emit("expdiff", {work.region, largest.region}, {work.region});
  op.emit("sum", {work.region}, {op.output(2, row).region}, {0, 1});
  op.emit("cast", {work.region}, {op.output(0, extents).region}, {static_cast<double>(Rounding::kRound)});
}

// Joins the maximum, the sum and the weighted values of two blocks.
void lower_softmax_update(Context& op) {
  const Aligned rows = align(op, {op.input(0), op.input(1), op.input(3), op.input(4)}, Leader::kFirst);
  const Value largest = computed(op, "maximum", {rows.inputs[0], rows.inputs[2]}, DType::kF32, rows.covered);
  std::vector<Value> weights;
  for (const int side : {0, 2}) {
    weights.push_back(
        computed(op, "expdiff", {rows.inputs[side], largest.region}, DType::kF32, rows.covered));
    weights.back().shape[0] = 1;
  }
  for (const int part : {1, 2}) {
    const Aligned terms =
        align(op, {op.input(part), weights[0], op.input(part + 3), weights[1]}, Leader::kFirst);
    const auto weighted = [&](int first) {
      return computed(op, "multiply", {terms.inputs[first], terms.inputs[first + 1]}, DType::kF32,
                      terms.covered)
          .region;
    };
    op.emit("add", {weighted(0), weighted(2)}, {terms.output(op, part)});
  }
  op.emit("copy", {largest.region}, {rows.output(op)});
}

}  // namespace

std::vector<Opcode> reduction_opcodes() {
  return {
      reduction_row("ROWSUM_SINGLE", "sum"),
      reduction_row("ROWSUMLINE", "sum"),
      reduction_row("ROWPROD_SINGLE", "prod"),
      reduction_row("ROWPRODLINE", "prod"),
      reduction_row("ROWMAX_SINGLE", "max"),
      reduction_row("ROWMAXLINE", "max"),
      reduction_row("ROWMIN_SINGLE", "min"),
      reduction_row("ROWMINLINE", "min"),
      reduction_row("ROWARGMAX_SINGLE", "argmax"),
      reduction_row("ROWARGMIN_SINGLE", "argmin"),
      reduction_row("ROWARGMAXWITHVALUE_SINGLE", "max, argmax", {"max", "argmax"}),
      reduction_row("ROWARGMAXWITHVALUE_LINE", "max, argmax", {"max", "argmax"}),
      reduction_row("ROWARGMINWITHVALUE_SINGLE", "min, argmin", {"min", "argmin"}),
      reduction_row("ROWARGMINWITHVALUE_LINE", "min, argmin", {"min", "argmin"}),
      pair_row("PAIRSUM", "add"),
      pair_row("PAIRPROD", "multiply"),
      pair_row("PAIRMAX", "maximum"),
      pair_row("PAIRMIN", "minimum"),
      pair_position_row("PAIRARGMAX", "greater_equal"),
      pair_position_row("PAIRARGMIN", "less_equal"),
      scan_row("CUM_SUM", "cumsum"),
      scan_row("CUM_PROD", "cumprod"),
      vector_row("REDUCE_ACC", "add", lower_sum_of_inputs, {"op_attr_atomic_add"}),
      vector_row("ONLINE_SOFTMAX", "max, expdiff, sum", lower_block_softmax, {kScalar}),
      vector_row("ONLINE_SOFTMAX_UPDATE", "maximum, expdiff, multiply, add", lower_softmax_update),
  };
}

}  // namespace flowverify::pypto::rows
