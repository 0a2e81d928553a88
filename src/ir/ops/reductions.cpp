#include "ir/ops/families.h"
#include "ir/ops/rules.h"
#include "kernels/elementwise.h"
#include "kernels/lanes.h"
#include "kernels/reduce.h"
#include "kernels/scan.h"
#include "kernels/sorting.h"

namespace flowverify::ir {
namespace {

using kernels::Reduction;

// Counts and totals of narrow integers would wrap too soon.
DType type_of_total(DType type) { return !is_float(type) && size_of(type) < 4 ? DType::kI32 : type; }
DType type_of_mean(DType type) { return is_float(type) ? type : DType::kF32; }
DType type_of_element(DType type) { return type; }
DType type_of_truth(DType /*type*/) { return DType::kBool; }

Dims reduced_shape(const Dims& shape, const Attributes& attributes) {
  const bool keep = attributes[1] != 0;
  if (attributes[0] == kNoAxis) return Dims::filled(keep ? shape.size() : 0, 1);
  const int axis = checked_axis(attributes[0], shape);
  const Dims rest = kernels::without_axis(shape, axis);
  return keep ? kernels::with_axis(rest, axis, 1) : rest;
}

template <DType (*TypeOf)(DType)>
void infer_reduction(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  give_any_type(outputs[0], TypeOf(inputs[0].type), reduced_shape(inputs[0].shape, attributes));
}

void infer_position(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  give_positions(outputs[0], reduced_shape(inputs[0].shape, attributes));
}

// The output, with size 1 on the axis that is reduced.
View with_reduced_axis(const Operands& op, int axis) {
  const View& out = op.outputs[0];
  if (op.attributes[0] == kNoAxis) return dense_view(out.data, out.type, {1});
  return op.attributes[1] != 0 ? out : kernels::with_axis(out, axis);
}

template <Reduction Kind>
Outcome run_reduction(const Operands& op) {
  const AxisOfView in = along(op.inputs[0], op.attributes[0]);
  kernels::reduce(Kind, in.tensor.view, in.axis, with_reduced_axis(op, in.axis));
  return {};
}

Outcome run_mean(const Operands& op) {
  const AxisOfView in = along(op.inputs[0], op.attributes[0]);
  const View out = with_reduced_axis(op, in.axis);
  const DType type = in.tensor.view.type;
  const DType working = is_float(type) && type != DType::kF64 ? DType::kF32 : DType::kF64;
  const Tensor sums = uninitialized_tensor(working, out.shape);
  const Tensor count = uninitialized_tensor(working, {});
  kernels::reduce(Reduction::kSum, in.tensor.view, in.axis, sums.view);
  kernels::fill_int(count.view, in.tensor.view.shape[in.axis]);
  kernels::binary(kernels::Binary::kDiv, sums.view, count.view, out);
  return {};
}

template <kernels::Direction Way>
Outcome run_position(const Operands& op) {
  const AxisOfView in = along(op.inputs[0], op.attributes[0]);
  kernels::arg_first(in.tensor.view, in.axis, Way, with_reduced_axis(op, in.axis));
  return {};
}

Operation reduction_row(std::string_view name, std::string_view summary, decltype(Operation::infer) infer,
                        decltype(Operation::run) run) {
  return {.name = name,
          .summary = summary,
          .inputs = {{"x"}},
          .attributes = {int_attribute("axis", kNoAxis), bool_attribute("keepdims")},
          .infer = infer,
          .run = run,
          .spread = spread_with_data<run_reduction<Reduction::kAny>>};
}

void infer_scan(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  give_any_type(outputs[0], type_of_total(inputs[0].type), along(inputs[0].shape, attributes[0]).shape);
}

template <kernels::Scan Kind>
Outcome run_scan(const Operands& op) {
  const AxisOfView in = along(op.inputs[0], op.attributes[0]);
  kernels::scan(Kind, in.tensor.view, in.axis, op.outputs[0]);
  return {};
}

template <kernels::Scan Kind>
Operation scan_row(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .inputs = {{"x"}},
          .attributes = {int_attribute("axis", kNoAxis)},
          .infer = infer_scan,
          .run = run_scan<Kind>,
          .spread = spread_with_data<run_scan<kernels::Scan::kSum>>,
          .may_alias = 0b1};
}

}  // namespace

std::vector<Operation> reduction_operations() {
  return {
      reduction_row("sum", "the total; i32 for bool and narrower integers", infer_reduction<type_of_total>,
                    run_reduction<Reduction::kSum>),
      reduction_row("prod", "the product, typed like sum", infer_reduction<type_of_total>,
                    run_reduction<Reduction::kProd>),
      reduction_row("mean", "the average", infer_reduction<type_of_mean>, run_mean),
      reduction_row("max", "the largest; of nothing, the type's lowest value",
                    infer_reduction<type_of_element>, run_reduction<Reduction::kMax>),
      reduction_row("min", "the smallest; of nothing, the type's highest value",
                    infer_reduction<type_of_element>, run_reduction<Reduction::kMin>),
      reduction_row("nanmax", "the largest that is not NaN; NaN if there is none",
                    infer_reduction<type_of_element>, run_reduction<Reduction::kNanMax>),
      reduction_row("nanmin", "the smallest that is not NaN; NaN if there is none",
                    infer_reduction<type_of_element>, run_reduction<Reduction::kNanMin>),
      reduction_row("any", "whether some element is not zero", infer_reduction<type_of_truth>,
                    run_reduction<Reduction::kAny>),
      reduction_row("all", "whether no element is zero", infer_reduction<type_of_truth>,
                    run_reduction<Reduction::kAll>),
      reduction_row("argmax", "the first position of the largest or of a NaN, as i32", infer_position,
                    run_position<kernels::Direction::kDescending>),
      reduction_row("argmin", "the first position of the smallest or of a NaN, as i32", infer_position,
                    run_position<kernels::Direction::kAscending>),
      scan_row<kernels::Scan::kSum>("cumsum", "running totals, typed like sum"),
      scan_row<kernels::Scan::kProd>("cumprod", "running products, typed like sum"),
  };
}

}  // namespace flowverify::ir
