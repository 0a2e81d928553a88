// Reductions, scans and maps. Their regions are written for scalars. A common one is an operation of the IR's
// table, and any other is applied to whole tensors, once for each halving or doubling of the axis.

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"
#include "kernels/lanes.h"

namespace flowverify::triton {
namespace {

// A region that is one commutative operation on its two arguments.
struct PlainCombiner {
  std::string_view operation;
  bool of_truths = false;
  std::string_view reduction;
  std::string_view scan;
};

constexpr PlainCombiner kPlainCombiners[] = {
    {"arith.addf", false, "sum", "cumsum"},   {"arith.addi", false, "sum", "cumsum"},
    {"arith.mulf", false, "prod", "cumprod"}, {"arith.muli", false, "prod", "cumprod"},
    {"arith.maxnumf", false, "nanmax", {}},   {"arith.minnumf", false, "nanmin", {}},
    {"arith.maximumf", false, "max", {}},     {"arith.minimumf", false, "min", {}},
    {"arith.maxsi", false, "max", {}},        {"arith.minsi", false, "min", {}},
    {"arith.ori", true, "any", {}},           {"arith.andi", true, "all", {}},
};

PlainCombiner plain_combiner(const mlir::Region& region, const std::vector<Value>& operands) {
  if (operands.size() != 1 || !is_number(operands[0].type) || region.size() != 1 ||
      region[0].operations.size() != 2)
    return {};
  const mlir::Operation& only = region[0].operations[0];
  if (only.operands.size() != 2 || !std::ranges::is_permutation(only.operands, region[0].arguments) ||
      region[0].operations[1].operands != only.results)
    return {};
  const auto* found = std::ranges::find_if(kPlainCombiners, [&](const PlainCombiner& each) {
    return each.operation == only.name && each.of_truths == is_truth(operands[0].type);
  });
  return found == std::end(kPlainCombiners) ? PlainCombiner() : *found;
}

std::vector<Value> operands_of_one_shape(Context& context, const mlir::Operation& operation) {
  std::vector<Value> operands = context.operands(operation);
  expect_that(!operands.empty(), "it needs an operand");
  for (const Value& operand : operands) {
    expect_that(
        operand.type.shape == operands[0].type.shape && !operand.type.shape.empty() && operand.parts.empty(),
        "its operands must be tensors of one shape");
  }
  return operands;
}

std::vector<Value> apply_region_to_lanes(Context& context, const mlir::Operation& operation,
                                         std::vector<Value> arguments, const Dims& lanes) {
  context.region_lanes = lanes;
  try {
    std::vector<Value> results =
        context.lower_region(sole_region(operation), std::move(arguments), operation.name + ".return");
    context.region_lanes.reset();
    if (results.size() != operation.results.size())
      refuse("it has {} results, and its region gives {}", operation.results.size(), results.size());
    return results;
  } catch (...) {
    context.region_lanes.reset();
    throw;
  }
}

// The operands of a reduction or a scan, each as a whole tensor, on their way to being its results.
class CombinedTensors {
 public:
  CombinedTensors(Context& context, const mlir::Operation& operation, const std::vector<Value>& operands,
                  int axis)
      : context_(context), operation_(operation), shape_(operands[0].type.shape), axis_(axis) {
    expect_that(operands.size() == operation.results.size(), "it needs a result for each operand");
    for (const Value& operand : operands) {
      types_.push_back(operand.type);
      tensors_.push_back(broadcast_region(context.emit, operand, shape_));
    }
  }

  int64_t length() const { return shape_[axis_]; }

  // Neighbours are combined, so that the order of the lanes is kept.
  void halve() {
    tensors_ = combined(0, 1, length() / 2, 2);
    shape_[axis_] /= 2;
  }

  // Each lane takes in the one that comes `distance` before it in the order of the scan.
  void scan_step(int64_t distance, bool is_reversed) {
    const int64_t count = length() - distance;
    const std::vector<ir::Region> rest =
        is_reversed ? combined(distance, 0, count, 1) : combined(0, distance, count, 1);
    for (size_t i = 0; i < tensors_.size(); ++i) {
      std::vector<ir::Operand> parts{
          strided_slice(context_.emit, tensors_[i], shape_, axis_, is_reversed ? count : 0, distance),
          rest[i]};
      if (is_reversed) std::swap(parts[0], parts[1]);
      tensors_[i] = context_.emit.compute("concatenate", std::move(parts), lane_type({.type = types_[i]}),
                                          std::nullopt, {static_cast<double>(axis_)});
    }
  }

  void define_results(const Dims& shape) {
    Emitter& emit = context_.emit;
    for (size_t i = 0; i < tensors_.size(); ++i)
      context_.define(operation_, tensor_value(emit, types_[i], reframed(emit, tensors_[i], shape), shape),
                      i);
  }

 private:
  std::vector<ir::Region> combined(int64_t left, int64_t right, int64_t count, int64_t step) {
    Emitter& emit = context_.emit;
    Dims lanes = shape_;
    lanes[axis_] = count;
    std::vector<Value> arguments;
    for (const int64_t first : {left, right}) {
      for (size_t i = 0; i < tensors_.size(); ++i) {
        const ir::Region part = strided_slice(emit, tensors_[i], shape_, axis_, first, count, step);
        arguments.push_back(tensor_value(emit, types_[i], part, lanes));
      }
    }
    std::vector<ir::Region> results;
    for (const Value& result : apply_region_to_lanes(context_, operation_, std::move(arguments), lanes)) {
      expect_that(has_same_lanes(result.type, types_[results.size()]),
                  "its region gives another type than it takes");
      results.push_back(broadcast_region(emit, result, lanes));
    }
    return results;
  }

  Context& context_;
  const mlir::Operation& operation_;
  Dims shape_;
  int axis_;
  std::vector<mlir::Type> types_;
  std::vector<ir::Region> tensors_;
};

void define_by_table(Context& context, const mlir::Operation& operation, std::string_view name,
                     const Value& operand, int axis, const Dims& shape) {
  Emitter& emit = context.emit;
  const ir::Region result = emit.compute(name, {broadcast_region(emit, operand, operand.type.shape)},
                                         operand.type.element, std::nullopt, {static_cast<double>(axis)});
  context.define(operation, tensor_value(emit, operand.type, result, shape));
}

void lower_reduce(Context& context, const mlir::Operation& operation) {
  const std::vector<Value> operands = operands_of_one_shape(context, operation);
  const int axis = required_axis(operation, operands[0].type.shape);
  const Dims shape = kernels::without_axis(operands[0].type.shape, axis);
  const std::string_view plain = plain_combiner(sole_region(operation), operands).reduction;
  if (!plain.empty()) return define_by_table(context, operation, plain, operands[0], axis, shape);
  CombinedTensors tensors(context, operation, operands, axis);
  expect_that(std::has_single_bit(static_cast<uint64_t>(tensors.length())),
              "its axis must be a power of 2 long");
  while (tensors.length() > 1) tensors.halve();
  tensors.define_results(shape);
}

void lower_scan(Context& context, const mlir::Operation& operation) {
  const std::vector<Value> operands = operands_of_one_shape(context, operation);
  const Dims& shape = operands[0].type.shape;
  const int axis = required_axis(operation, shape);
  const bool is_reversed = required_number(operation, "reverse") != 0;
  const std::string_view plain = plain_combiner(sole_region(operation), operands).scan;
  if (!plain.empty() && !is_reversed)
    return define_by_table(context, operation, plain, operands[0], axis, shape);
  CombinedTensors tensors(context, operation, operands, axis);
  for (int64_t distance = 1; distance < tensors.length(); distance *= 2)
    tensors.scan_step(distance, is_reversed);
  tensors.define_results(shape);
}

void lower_map_elementwise(Context& context, const mlir::Operation& operation) {
  if (operation.number("pack").value_or(1) != 1)
    throw Unmodelled{"tt.map_elementwise of several elements at a time, which a layout chooses"};
  const std::vector<Value> operands = operands_of_one_shape(context, operation);
  std::vector<Value> results = apply_region_to_lanes(context, operation, operands, operands[0].type.shape);
  for (size_t i = 0; i < results.size(); ++i) context.define(operation, std::move(results[i]), i);
}

// The lanes that are masked off, or lie outside the bins, are counted in one more bin, which is then dropped.
void lower_histogram(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Value& value = context.operand(operation, 0);
  const mlir::Type& type = context.result_type(operation);
  expect_that(is_number(value.type) && is_integer(value.type.element) && is_number(type) &&
                  is_integer(type.element) && type.shape.size() == 1,
              "it takes integers and gives a vector of them");
  const Value index = integers::resize(emit, value, DType::kI64);
  const Value bins = integer_constant(emit, DType::kI64, type.shape[0]);
  Value counts = integers::less_unsigned(emit, index, bins);
  if (operation.operands.size() > 1) {
    const Value& mask = context.operand(operation, 1);
    expect_that(is_truth(mask.type) && mask.type.shape == value.type.shape,
                "its mask must be a bool for each lane");
    counts = integers::bit_and(emit, mask, counts);
  }
  const ir::Region indices = broadcast_region(emit, selected(emit, counts, index, bins), value.type.shape);
  const Dims all{type.shape[0] + 1};
  const ir::Region totals = emit.compute(
      "index_add",
      {full_tensor(emit, integer_constant(emit, type.element, 0), all),
       reframed(emit, indices, {value.type.shape.product()}), ir::Number{type.element, emit.constant(1)}},
      type.element);
  const ir::Region kept =
      emit.compute("copy", {strided_slice(emit, totals, all, 0, 0, type.shape[0])}, type.element);
  context.define(operation, tensor_value(emit, type, kept, type.shape));
}

}  // namespace

std::span<const Rule> reduction_rules() {
  static constexpr Rule kRules[] = {
      {"tt.reduce", lower_reduce},
      {"tt.scan", lower_scan},
      {"tt.map_elementwise", lower_map_elementwise},
      {"tt.histogram", lower_histogram},
  };
  return kRules;
}

}  // namespace flowverify::triton
