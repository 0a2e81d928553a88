#include "kernels/indexing.h"

#include <array>

#include "ir/ops/families.h"
#include "ir/ops/indexed_parts.h"
#include "ir/ops/rules.h"
#include "ir/ops/undefined.h"
#include "kernels/lanes.h"

namespace flowverify::ir {
namespace {

using kernels::Binary;
using kernels::Update;

template <IndexedUse kUse>
IndexedUse always(const Attributes& /*attributes*/) {
  return kUse;
}

template <Update (*UpdateOf)(const Attributes&)>
IndexedUse use_of_update(const Attributes& attributes) {
  return UpdateOf(attributes).combine ? IndexedUse::kCombine : IndexedUse::kReplace;
}

template <size_t kAtomic, IndexedUse (*Otherwise)(const Attributes&)>
IndexedUse unless_atomic(const Attributes& attributes) {
  return attributes[kAtomic] != 0 ? IndexedUse::kAtomicAdd : Otherwise(attributes);
}

// Writes that combine with an element give the same result in any order, apart from rounding.
template <Update (*UpdateOf)(const Attributes&), auto FindConflict>
std::optional<Undefined> unless_combining(const Operands& values, std::span<const View> marks) {
  return UpdateOf(values.attributes).combine ? std::nullopt : FindConflict(values, marks);
}

std::vector<Part> slices_along_axis(const Operands& op) {
  const Dims& shape = op.inputs[0].shape;
  if (op.attributes[0] == kNoAxis) return positions_named(shape, op.inputs[1]);
  return slices_named(shape, checked_axis(op.attributes[0], shape), op.inputs.subspan(1, 1));
}

std::vector<Part> elements_along_axis(const Operands& op) {
  const Dims& shape = op.inputs[0].shape;
  return lane_elements_named(shape, checked_axis(op.attributes[0], shape), op.inputs[1]);
}

std::vector<Part> leading_slices(const Operands& op) {
  return slices_named(op.inputs[0].shape, 0, op.inputs.subspan(2));
}

void infer_take(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  require_integers(inputs[1].type, "indices");
  const AxisOfShape x = along(inputs[0].shape, attributes[0]);
  Dims shape({x.shape.begin(), x.shape.begin() + x.axis});
  for (const int64_t size : inputs[1].shape) append_size(shape, size);
  for (int axis = x.axis + 1; axis < x.shape.size(); ++axis) append_size(shape, x.shape[axis]);
  give(outputs[0], inputs[0].type, shape);
}

Outcome run_take(const Operands& op) {
  const AxisOfView x = along(op.inputs[0], op.attributes[0]);
  return kernels::take(x.tensor.view, op.inputs[1], x.axis, op.outputs[0]);
}

void spread_take(const Operands& values, const Operands& marks) {
  const AxisOfView x = along(marks.inputs[0], marks.attributes[0]);
  kernels::take(x.tensor.view, values.inputs[1], x.axis, marks.outputs[0]);
  View indices = marks.inputs[1];
  for (int axis = x.axis + 1; axis < x.tensor.view.shape.size(); ++axis) {
    indices = kernels::with_axis(indices, indices.shape.size());
  }
  add_marks(indices, marks.outputs[0]);
}

// The shape of x, with the indices' size on the axis.
Dims lanes_of_indices(Inputs inputs, double axis_attribute) {
  Dims shape = inputs[0].shape;
  const int axis = checked_axis(axis_attribute, shape);
  require_integers(inputs[1].type, "indices");
  if (inputs[1].shape.size() != shape.size()) {
    misfit("indices of shape {} need as many axes as shape {}", describe(inputs[1].shape), describe(shape));
  }
  shape[axis] = inputs[1].shape[axis];
  return shape;
}

void infer_take_along_axis(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  give(outputs[0], inputs[0].type,
       broadcast_together(lanes_of_indices(inputs, attributes[0]), inputs[1].shape));
}

Outcome run_take_along_axis(const Operands& op) {
  const int axis = checked_axis(op.attributes[0], op.inputs[0].shape);
  return kernels::take_along_axis(op.inputs[0], op.inputs[1], axis, op.outputs[0]);
}

void spread_take_along_axis(const Operands& values, const Operands& marks) {
  run_take_along_axis({std::array{marks.inputs[0], values.inputs[1]}, marks.outputs, marks.attributes});
  add_marks(marks.inputs[1], marks.outputs[0]);
}

// The updates below give x with some elements changed, and work in place when they can.

void give_updated(const TensorType& x, const TensorType& values, const Dims& written, OutputType& output) {
  require_type(values.type, x.type);
  require_broadcast(values.shape, written);
  give(output, x.type, x.shape);
}

const View& start_update(const Operands& op) {
  if (op.inputs[0].data != op.outputs[0].data) copy_elements(op.inputs[0], op.outputs[0]);
  return op.outputs[0];
}

Update update_of_marks(Update update) {
  if (update.combine) update.combine = Binary::kLogicalOr;
  return update;
}

// A write through a never-written index could have landed anywhere.
void mark_all_if_any(const View& index_marks, const View& out) {
  add_marks(marks_of_lanes(kernels::flatten(index_marks).view, 0).view, out);
}

constexpr std::optional<Binary> kPutReductions[] = {std::nullopt, Binary::kAdd, Binary::kMul};

void infer_put_along_axis(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  checked_int(attributes[1], "reduce", 0, std::size(kPutReductions) - 1);
  const Dims written = lanes_of_indices(inputs, attributes[0]);
  require_broadcast(inputs[1].shape, written);
  give_updated(inputs[0], inputs[2], written, outputs[0]);
}

Update update_along_axis(const Attributes& attributes) {
  return {kPutReductions[static_cast<int>(attributes[1])]};
}

Outcome run_put_along_axis(const Operands& op) {
  const int axis = checked_axis(op.attributes[0], op.inputs[0].shape);
  return kernels::put_along_axis(start_update(op), op.inputs[1], op.inputs[2], axis,
                                 update_along_axis(op.attributes));
}

void spread_put_along_axis(const Operands& values, const Operands& marks) {
  const int axis = checked_axis(marks.attributes[0], marks.inputs[0].shape);
  kernels::put_along_axis(start_update(marks), values.inputs[1], marks.inputs[2], axis,
                          update_of_marks(update_along_axis(marks.attributes)));
  add_marks(marks_of_lanes(marks.inputs[1], axis).view, marks.outputs[0]);
}

void infer_index_put(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  const Dims& shape = inputs[0].shape;
  const Inputs indices = inputs.subspan(2);
  require_axes(shape, indices.size());
  Dims written;
  for (const TensorType& each : indices) {
    require_integers(each.type, "indices");
    written = broadcast_together(written, each.shape);
  }
  for (int axis = indices.size(); axis < shape.size(); ++axis) append_size(written, shape[axis]);
  give_updated(inputs[0], inputs[1], written, outputs[0]);
}

Update update_by_indices(const Attributes& attributes) {
  const bool adds = attributes[0] != 0 || attributes[2] != 0;
  return {adds ? std::optional(Binary::kAdd) : std::nullopt, attributes[1] != 0};
}

Outcome run_index_put(const Operands& op) {
  return kernels::index_put(start_update(op), op.inputs.subspan(2), op.inputs[1],
                            update_by_indices(op.attributes));
}

void spread_index_put(const Operands& values, const Operands& marks) {
  kernels::index_put(start_update(marks), values.inputs.subspan(2), marks.inputs[1],
                     update_of_marks(update_by_indices(marks.attributes)));
  for (const View& indices : marks.inputs.subspan(2)) mark_all_if_any(indices, marks.outputs[0]);
}

void infer_index_add(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  require_integers(inputs[1].type, "indices");
  if (inputs[1].shape.size() != 1) misfit("indices have one axis, not shape {}", describe(inputs[1].shape));
  Dims written = inputs[0].shape;
  written[checked_axis(attributes[0], written)] = inputs[1].shape[0];
  give_updated(inputs[0], inputs[2], written, outputs[0]);
}

Outcome combine_slices(const Operands& op, const View& indices, Binary combine) {
  const View& out = start_update(op);
  const int axis = checked_axis(op.attributes[0], out.shape);
  const View values = broadcast_to(op.inputs[2], kernels::narrow(out, axis, 0, indices.shape[0]).shape);
  return kernels::index_put(kernels::move_axis(out, axis, 0), {&indices, 1},
                            kernels::move_axis(values, axis, 0), {combine});
}

void spread_index_add(const Operands& values, const Operands& marks) {
  combine_slices(marks, values.inputs[1], Binary::kLogicalOr);
  mark_all_if_any(marks.inputs[1], marks.outputs[0]);
}

void infer_one_hot(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  require_integers(inputs[0].type, "indices");
  Dims shape = inputs[0].shape;
  append_size(shape, checked_int(attributes[0], "classes", 0));
  give_any_type(outputs[0], DType::kI32, shape);
}

void spread_one_hot(const Operands& /*values*/, const Operands& marks) {
  copy_elements(kernels::with_axis(marks.inputs[0], marks.inputs[0].shape.size()), marks.outputs[0]);
}

}  // namespace

std::vector<Operation> indexing_operations() {
  const InputInfo indices{"indices", Role::kIndex};
  return {
      {.name = "take",
       .summary = "the slices of x that the indices name along the axis",
       .inputs = {{"x"}, indices},
       .min_inputs = 2,
       .max_inputs = 2,
       .attributes = {int_attribute("axis", kNoAxis)},
       .infer = infer_take,
       .run = run_take,
       .spread = spread_take,
       .indexing = Indexing{always<IndexedUse::kRead>, slices_along_axis}},
      {.name = "take_along_axis",
       .summary = "for each index, that element of its own lane of x",
       .inputs = {{"x"}, indices},
       .min_inputs = 2,
       .max_inputs = 2,
       .attributes = {int_attribute("axis", -1)},
       .infer = infer_take_along_axis,
       .run = run_take_along_axis,
       .spread = spread_take_along_axis,
       .indexing = Indexing{always<IndexedUse::kRead>, elements_along_axis}},
      {.name = "put_along_axis",
       .summary = "x with each value written at its index in its own lane",
       .inputs = {{"x"}, indices, {"values"}},
       .min_inputs = 3,
       .max_inputs = 3,
       .attributes = {int_attribute("axis", -1), choice_attribute("reduce", {"set", "add", "multiply"})},
       .infer = infer_put_along_axis,
       .run = run_put_along_axis,
       .spread = spread_put_along_axis,
       .find_undefined = unless_combining<update_along_axis, find_conflict_along_axis>,
       .may_alias = 0b1,
       .indexing = Indexing{use_of_update<update_along_axis>, elements_along_axis}},
      {.name = "index_put",
       .summary = "x after `x[indices, ...] = values`, with one tensor of indices for each leading axis",
       .inputs = {{"x"}, {"values"}, indices},
       .min_inputs = 3,
       .max_inputs = 2 + limits::kDimensions,
       .attributes = {bool_attribute("accumulate"), bool_attribute("skip_negative"),
                      bool_attribute("atomic")},
       .infer = infer_index_put,
       .run = run_index_put,
       .spread = spread_index_put,
       .find_undefined = unless_combining<update_by_indices, find_conflict_of_slices>,
       .may_alias = 0b1,
       .indexing = Indexing{unless_atomic<2, use_of_update<update_by_indices>>, leading_slices}},
      {.name = "index_add",
       .summary = "x with each slice of the values added to the slice that its index names",
       .inputs = {{"x"}, indices, {"values"}},
       .min_inputs = 3,
       .max_inputs = 3,
       .attributes = {int_attribute("axis", 0), bool_attribute("atomic")},
       .infer = infer_index_add,
       .run = [](const Operands& op) { return combine_slices(op, op.inputs[1], Binary::kAdd); },
       .spread = spread_index_add,
       .may_alias = 0b1,
       .indexing = Indexing{unless_atomic<1, always<IndexedUse::kCombine>>, slices_along_axis}},
      {.name = "one_hot",
       .summary = "a new last axis of that many classes, with 1 at each index, as i32",
       .inputs = {indices},
       .attributes = {int_attribute("classes")},
       .infer = infer_one_hot,
       .run = [](const Operands& op) { return kernels::one_hot(op.inputs[0], op.outputs[0]); },
       .spread = spread_one_hot},
  };
}

}  // namespace flowverify::ir
