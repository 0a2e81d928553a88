#include "kernels/layout.h"

#include "ir/ops/families.h"
#include "ir/ops/rules.h"
#include "kernels/lanes.h"

namespace flowverify::ir {
namespace {

Dims without_leading_ones(const Dims& shape) {
  return Dims(
      {std::find_if(shape.begin(), shape.end(), [](int64_t size) { return size != 1; }), shape.end()});
}

// Whether two shapes may differ only in sizes of 1.
bool alike_but_for_ones(std::span<const int64_t> a, std::span<const int64_t> b) {
  if (a.empty() && b.empty()) return true;
  const auto may_skip = [](std::span<const int64_t> shape) {
    return !shape.empty() && may_be_equal(shape[0], 1);
  };
  return (!a.empty() && !b.empty() && may_be_equal(a[0], b[0]) &&
          alike_but_for_ones(a.subspan(1), b.subspan(1))) ||
         (may_skip(a) && alike_but_for_ones(a.subspan(1), b)) ||
         (may_skip(b) && alike_but_for_ones(a, b.subspan(1)));
}

void infer_copy(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  const Dims& from = inputs[0].shape;
  if (!outputs[0].shape) outputs[0].shape = from;
  const Dims& to = *outputs[0].shape;
  if (from != to && !may_broadcast(without_leading_ones(from), to) && !alike_but_for_ones(from, to)) {
    require_broadcast(from, to);
  }
  give(outputs[0], inputs[0].type, to);
}

Outcome run_copy(const Operands& op) {
  const View& from = op.inputs[0];
  const View& to = op.outputs[0];
  if (from.data == to.data) return {};
  if (from.shape == to.shape || may_broadcast(without_leading_ones(from.shape), to.shape)) {
    copy_elements(from, to);
  } else {
    copy_elements(kernels::squeeze(from), kernels::squeeze(to));
  }
  return {};
}

void infer_reshape(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  const Dims& shape = given_shape(outputs[0]);
  if (!may_be_equal(count_of(inputs[0].shape), count_of(shape))) {
    misfit("shapes {} and {} have different numbers of elements", describe(inputs[0].shape), describe(shape));
  }
  give(outputs[0], inputs[0].type, shape);
}

Outcome run_reshape(const Operands& op) {
  kernels::reshape(op.inputs[0], op.outputs[0]);
  return {};
}

Dims permuted(const Dims& dims, const Attributes& axes) {
  Dims result = dims;
  std::reverse(result.begin(), result.end());
  for (size_t i = 0; i < axes.size(); ++i) result[i] = dims[checked_axis(axes[i], dims)];
  return result;
}

void infer_transpose(Inputs inputs, const Attributes& axes, Outputs outputs) {
  const Dims& shape = inputs[0].shape;
  unsigned named = 0;
  for (const double axis : axes) named |= 1U << checked_axis(axis, shape);
  if (!axes.empty() && (axes.size() != shape.size() || named + 1 != 1U << shape.size())) {
    misfit("axes must name each of the {} axes of shape {} once", shape.size(), describe(shape));
  }
  give(outputs[0], inputs[0].type, permuted(shape, axes));
}

Outcome run_transpose(const Operands& op) {
  const View& x = op.inputs[0];
  copy_elements({x.data, x.type, permuted(x.shape, op.attributes), permuted(x.strides, op.attributes)},
                op.outputs[0]);
  return {};
}

void infer_concatenate(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  Dims shape = inputs[0].shape;
  const int axis = checked_axis(attributes[0], shape);
  for (const TensorType& part : inputs.subspan(1)) {
    require_type(part.type, inputs[0].type);
    bool fits = part.shape.size() == shape.size();
    for (int i = 0; fits && i < shape.size(); ++i) {
      if (i == axis) {
        const bool unknown = shape[i] == kUnknownSize || part.shape[i] == kUnknownSize;
        shape[i] = unknown ? kUnknownSize : shape[i] + part.shape[i];
      } else {
        fits = may_be_equal(shape[i], part.shape[i]);
        shape[i] = std::max(shape[i], part.shape[i]);
      }
    }
    if (!fits) {
      misfit("shapes {} and {} cannot be joined along axis {}", describe(inputs[0].shape),
             describe(part.shape), axis);
    }
  }
  give(outputs[0], inputs[0].type, shape);
}

Outcome run_concatenate(const Operands& op) {
  kernels::concatenate(op.inputs, checked_axis(op.attributes[0], op.outputs[0].shape), op.outputs[0]);
  return {};
}

void infer_interleave(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  require_type(inputs[1].type, inputs[0].type);
  if (!may_be_equal(inputs[0].shape, inputs[1].shape)) {
    misfit("shapes {} and {} differ", describe(inputs[0].shape), describe(inputs[1].shape));
  }
  Dims shape = inputs[0].shape;
  int64_t& size = shape[checked_axis(attributes[0], shape)];
  size = scaled(size, 2);
  give(outputs[0], inputs[0].type, shape);
}

Outcome run_interleave(const Operands& op) {
  kernels::interleave(op.inputs, checked_axis(op.attributes[0], op.outputs[0].shape), op.outputs[0]);
  return {};
}

void infer_repeat(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  AxisOfShape x = along(inputs[0].shape, attributes[1]);
  x.shape[x.axis] = scaled(x.shape[x.axis], checked_int(attributes[0], "repeats", 0));
  give(outputs[0], inputs[0].type, x.shape);
}

Outcome run_repeat(const Operands& op) {
  const AxisOfView x = along(op.inputs[0], op.attributes[1]);
  kernels::repeat(x.tensor.view, x.axis, static_cast<int64_t>(op.attributes[0]), op.outputs[0]);
  return {};
}

void infer_pad(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  const Dims& from = inputs[0].shape;
  const Dims& to = given_shape(outputs[0]);
  const auto holds = [](int64_t size, int64_t room) { return size <= room || room == kUnknownSize; };
  if (!std::equal(from.begin(), from.end(), to.begin(), to.end(), holds)) {
    misfit("shape {} does not fit inside {}", describe(from), describe(to));
  }
  require_type(inputs[1].type, inputs[0].type);
  require_broadcast(inputs[1].shape, to);
  give(outputs[0], inputs[0].type, to);
}

Outcome run_pad(const Operands& op) {
  kernels::pad(op.inputs[0], op.inputs[1], op.outputs[0]);
  return {};
}

// The positions of unfold's attributes.
enum UnfoldAttribute : uint8_t { kWindowSize, kWindowAxis, kWindowStep, kDilation, kPadBefore, kPadAfter };

void infer_unfold(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  Dims shape = inputs[0].shape;
  const int axis = checked_axis(attributes[kWindowAxis], shape);
  const int64_t size = checked_int(attributes[kWindowSize], "size", 1);
  const int64_t step = checked_int(attributes[kWindowStep], "step", 1);
  const int64_t span = (size - 1) * checked_int(attributes[kDilation], "dilation", 1) + 1;
  const int64_t padding = checked_int(attributes[kPadBefore], "before", -kLargestCount) +
                          checked_int(attributes[kPadAfter], "after", -kLargestCount);
  if (inputs.size() > 1) {
    require_type(inputs[1].type, inputs[0].type);
    require_broadcast(inputs[1].shape, {});
  }
  if (shape[axis] != kUnknownSize) {
    const int64_t room = shape[axis] + padding - span;
    shape[axis] = room < 0 ? 0 : room / step + 1;
  }
  append_size(shape, size);
  std::rotate(shape.begin() + axis + 1, shape.end() - 1, shape.end());
  give(outputs[0], inputs[0].type, shape);
}

Outcome run_unfold(const Operands& op) {
  const auto whole = [&](UnfoldAttribute which) { return static_cast<int64_t>(op.attributes[which]); };
  kernels::unfold(op.inputs[0], checked_axis(op.attributes[kWindowAxis], op.inputs[0].shape),
                  {.first = -whole(kPadBefore), .step = whole(kWindowStep), .dilation = whole(kDilation)},
                  op.inputs.size() > 1 ? &op.inputs[1] : nullptr, op.outputs[0]);
  return {};
}

void infer_triangle(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  require_axes(inputs[0].shape, 2);
  if (inputs.size() > 1) require_integer_scalar(inputs[1], "k");
  give(outputs[0], inputs[0].type, inputs[0].shape);
}

int64_t diagonal_of(const Operands& op) {
  return op.inputs.size() > 1 ? load_int(op.inputs[1].data, op.inputs[1].type) : 0;
}

template <bool Upper>
Operation triangle_row(std::string_view name, std::string_view summary) {
  return {
      .name = name,
      .summary = summary,
      .inputs = {{"x"}, {"k", Role::kIndex}},
      .max_inputs = 2,
      .infer = infer_triangle,
      .run = [](const Operands& op) -> Outcome {
        kernels::triangle(op.inputs[0], diagonal_of(op), Upper, op.outputs[0]);
        return {};
      },
      .spread =
          [](const Operands& values, const Operands& marks) {
            kernels::triangle(marks.inputs[0], diagonal_of(values), Upper, marks.outputs[0]);
            if (marks.inputs.size() > 1) add_marks(marks.inputs[1], marks.outputs[0]);
          },
  };
}

}  // namespace

std::vector<Operation> layout_operations() {
  return {
      {.name = "copy",
       .summary = "x, broadcast to the shape given; axes of size 1 may also come and go",
       .inputs = {{"x"}},
       .infer = infer_copy,
       .run = run_copy,
       .spread = spread_with_data<run_copy>,
       .may_alias = 0b1,
       .derivation = Derivation::kMoved},
      {.name = "reshape",
       .summary = "the same elements in row-major order, in the shape given",
       .inputs = {{"x"}},
       .infer = infer_reshape,
       .run = run_reshape,
       .spread = spread_with_data<run_reshape>,
       .derivation = Derivation::kMoved,
       .as_view = AsView::kSameOrder},
      {.name = "transpose",
       .summary = "x with its axes in the order given, or else reversed",
       .inputs = {{"x"}},
       .attributes = {{"axes", AttributeInfo::Kind::kIntList, 0}},
       .infer = infer_transpose,
       .run = run_transpose,
       .spread = spread_with_data<run_transpose>,
       .derivation = Derivation::kAdapted,
       .as_view = AsView::kPermutedAxes},
      {.name = "concatenate",
       .summary = "the inputs, joined along the axis",
       .inputs = {{"x"}},
       .max_inputs = kManyInputs,
       .attributes = {int_attribute("axis", 0)},
       .infer = infer_concatenate,
       .run = run_concatenate,
       .spread = spread_with_data<run_concatenate>},
      {.name = "interleave",
       .summary = "an element of a, then one of b, and so on along the axis",
       .inputs = {{"a"}, {"b"}},
       .min_inputs = 2,
       .max_inputs = 2,
       .attributes = {int_attribute("axis", -1)},
       .infer = infer_interleave,
       .run = run_interleave,
       .spread = spread_with_data<run_interleave>},
      {.name = "repeat",
       .summary = "each element that many times along the axis",
       .inputs = {{"x"}},
       .attributes = {int_attribute("repeats"), int_attribute("axis", kNoAxis)},
       .infer = infer_repeat,
       .run = run_repeat,
       .spread = spread_with_data<run_repeat>},
      {.name = "pad",
       .summary = "x, with the value after the end of each axis up to the shape given",
       .inputs = {{"x"}, {"value"}},
       .min_inputs = 2,
       .max_inputs = 2,
       .infer = infer_pad,
       .run = run_pad,
       .spread = spread_with_data<run_pad>,
       .derivation = Derivation::kAdapted},
      {.name = "unfold",
       .summary =
           "the sliding windows along the axis, which becomes two axes: [windows, size]. The axis is first "
           "padded before and after with the value, or with zeros; a negative count cuts it",
       .inputs = {{"x"}, {"value"}},
       .max_inputs = 2,
       .attributes = {int_attribute("size"), int_attribute("axis", -1), int_attribute("step", 1),
                      int_attribute("dilation", 1), int_attribute("before", 0), int_attribute("after", 0)},
       .infer = infer_unfold,
       .run = run_unfold,
       .spread = spread_with_data<run_unfold>,
       .derivation = Derivation::kAdapted},
      triangle_row<true>("triu", "x with zeros below diagonal k of its last two axes"),
      triangle_row<false>("tril", "x with zeros above diagonal k of its last two axes"),
  };
}

}  // namespace flowverify::ir
