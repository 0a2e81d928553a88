#include "kernels/sorting.h"
#include "ir/ops/families.h"
#include "ir/ops/rules.h"
#include "kernels/cast.h"
#include "kernels/indexing.h"

namespace flowverify::ir {
namespace {

kernels::Direction direction_of(double descending) {
  return descending != 0 ? kernels::Direction::kDescending : kernels::Direction::kAscending;
}

void check_sort(const TensorType& x, const Attributes& attributes) {
  checked_axis(attributes[0], x.shape);
  checked_int(attributes[2], "run", 0);
}

void sort_positions(const Operands& op, const View& positions) {
  kernels::argsort(op.inputs[0], checked_axis(op.attributes[0], positions.shape),
                   direction_of(op.attributes[1]), static_cast<int64_t>(op.attributes[2]), positions);
}

void spread_sort(const Operands& /*values*/, const Operands& marks) {
  const View& in = marks.inputs[0];
  const int axis = checked_axis(marks.attributes[0], in.shape);
  const int64_t run = marks.attributes[2] == 0 ? in.shape[axis] : static_cast<int64_t>(marks.attributes[2]);
  spread_blocks(in, run, marks.outputs[0], run, axis);
}

std::vector<AttributeInfo> sort_attributes() {
  return {int_attribute("axis", -1), bool_attribute("descending"), int_attribute("run", 0)};
}

Operation sort_row() {
  return {
      .name = "sort",
      .summary =
          "x in order along the axis, with NaN as the largest. A `run` above 0 sorts that many at a time",
      .inputs = {{"x"}},
      .attributes = sort_attributes(),
      .infer =
          [](Inputs inputs, const Attributes& attributes, Outputs outputs) {
            check_sort(inputs[0], attributes);
            give(outputs[0], inputs[0].type, inputs[0].shape);
          },
      .run =
          [](const Operands& op) {
            const View& x = op.inputs[0];
            const Tensor positions = uninitialized_tensor(DType::kI64, x.shape);
            sort_positions(op, positions.view);
            return kernels::take_along_axis(x, positions.view, checked_axis(op.attributes[0], x.shape),
                                            op.outputs[0]);
          },
      .spread = spread_sort,
  };
}

Operation argsort_row() {
  return {
      .name = "argsort",
      .summary = "the positions that sort would take, as i32; of equal elements the earlier comes first",
      .inputs = {{"x"}},
      .attributes = sort_attributes(),
      .infer =
          [](Inputs inputs, const Attributes& attributes, Outputs outputs) {
            check_sort(inputs[0], attributes);
            give_positions(outputs[0], inputs[0].shape);
          },
      .run = [](const Operands& op) -> Outcome {
        sort_positions(op, op.outputs[0]);
        return {};
      },
      .spread = spread_sort,
  };
}

void infer_topk(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  Dims shape = inputs[0].shape;
  int64_t& size = shape[checked_axis(attributes[1], shape)];
  size = checked_int(attributes[0], "k", 0, size == kUnknownSize ? kLargestCount : size);
  give(outputs[0], inputs[0].type, shape);
  give_positions(outputs[1], shape);
}

Outcome run_topk(const Operands& op) {
  const View& x = op.inputs[0];
  const int axis = checked_axis(op.attributes[1], x.shape);
  const Tensor positions = uninitialized_tensor(DType::kI64, op.outputs[0].shape);
  kernels::argsort(x, axis, direction_of(op.attributes[2]), 0, positions.view);
  kernels::cast(positions.view, op.outputs[1]);
  return kernels::take_along_axis(x, positions.view, axis, op.outputs[0]);
}

void spread_topk(const Operands& /*values*/, const Operands& marks) {
  const Tensor lanes =
      marks_of_lanes(marks.inputs[0], checked_axis(marks.attributes[1], marks.inputs[0].shape));
  for (const View& out : marks.outputs) copy_elements(lanes.view, out);
}

}  // namespace

std::vector<Operation> sorting_operations() {
  return {
      sort_row(),
      argsort_row(),
      {.name = "topk",
       .summary = "the first k values of a sort, and their positions",
       .inputs = {{"x"}},
       .outputs = 2,
       .attributes = {int_attribute("k"), int_attribute("axis", -1), bool_attribute("largest", true)},
       .infer = infer_topk,
       .run = run_topk,
       .spread = spread_topk},
  };
}

}  // namespace flowverify::ir
