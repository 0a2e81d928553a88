#include "ir/ops/families.h"
#include "ir/ops/rules.h"
#include "kernels/cast.h"
#include "kernels/elementwise.h"
#include "kernels/layout.h"
#include "kernels/microscaling.h"

namespace flowverify::ir {
namespace {

using kernels::Binary;
using kernels::kMxBlock;

Dims with_scaled_axis(Dims shape, int axis, int64_t times, int64_t per) {
  shape[axis] = scaled(shape[axis], times, per);
  return shape;
}

Operation cast_row() {
  return {
      .name = "cast",
      .summary =
          "x in the type given. `auto` rounds toward zero for integers, ties away for hif8 and e8m0, and "
          "ties to even for the other floats",
      .inputs = {{"x"}},
      .attributes = {choice_attribute("mode", {"auto", "rint", "round", "floor", "ceil", "trunc", "odd"}),
                     bool_attribute("saturate")},
      .infer =
          [](Inputs inputs, const Attributes& attributes, Outputs outputs) {
            checked_int(attributes[0], "mode", 0, static_cast<int>(Rounding::kOdd));
            give(outputs[0], given_type(outputs[0]), inputs[0].shape);
          },
      .run = [](const Operands& op) -> Outcome {
        const auto rounding = static_cast<Rounding>(op.attributes[0]);
        kernels::cast(op.inputs[0], op.outputs[0], {rounding, op.attributes[1] != 0});
        return {};
      },
      .spread = spread_elementwise,
      .may_alias = 0b1,
      .derivation = Derivation::kAdapted,
  };
}

void infer_bitcast(Inputs inputs, const Attributes& /*attributes*/, Outputs outputs) {
  const DType type = given_type(outputs[0]);
  if (type == DType::kBool) misfit("not every byte is a bool; compare with 0 instead");
  const int from = bits_of(inputs[0].type);
  const int to = bits_of(type);
  const Dims& shape = inputs[0].shape;
  if (from == to) return give(outputs[0], type, shape);
  require_axes(shape, 1);
  if (shape.back() != kUnknownSize && shape.back() * from % to != 0) {
    misfit("{} elements of {} are no whole number of {}", shape.back(), name_of(inputs[0].type),
           name_of(type));
  }
  give(outputs[0], type, with_scaled_axis(shape, shape.size() - 1, from, to));
}

void spread_bitcast(const Operands& values, const Operands& marks) {
  const int from = bits_of(values.inputs[0].type);
  const int to = bits_of(values.outputs[0].type);
  if (from == to) return copy_elements(marks.inputs[0], marks.outputs[0]);
  spread_blocks(marks.inputs[0], std::max(to / from, 1), marks.outputs[0], std::max(from / to, 1),
                marks.inputs[0].shape.size() - 1);
}

Operation bitcast_row() {
  return {
      .name = "bitcast",
      .summary = "the same bits in the type given; the last axis grows or shrinks to hold them",
      .inputs = {{"x"}},
      .infer = infer_bitcast,
      .run = [](const Operands& op) -> Outcome {
        kernels::bitcast(op.inputs[0], op.outputs[0]);
        return {};
      },
      .spread = spread_bitcast,
      .as_view = AsView::kSameOrder,
  };
}

// `From` elements along the last axis become `To`.
template <int From, int To>
Operation bit_packing_row(std::string_view name, std::string_view summary) {
  return {
      .name = name,
      .summary = summary,
      .inputs = {{"x"}},
      .attributes = {choice_attribute("bitorder", {"big", "little"})},
      .infer =
          [](Inputs inputs, const Attributes& attributes, Outputs outputs) {
            checked_int(attributes[0], "bitorder", 0, 1);
            if (To > From) require_type(inputs[0].type, DType::kU8);
            const Dims& shape = inputs[0].shape;
            give(outputs[0], DType::kU8, with_scaled_axis(shape, checked_axis(-1, shape), To, From));
          },
      .run = [](const Operands& op) -> Outcome {
        const auto order = static_cast<kernels::BitOrder>(op.attributes[0]);
        (To > From ? kernels::unpack_bits : kernels::pack_bits)(op.inputs[0], order, op.outputs[0]);
        return {};
      },
      .spread =
          [](const Operands&, const Operands& marks) {
            spread_blocks(marks.inputs[0], From, marks.outputs[0], To, marks.inputs[0].shape.size() - 1);
          },
  };
}

Outcome run_quantize(const Operands& op) {
  const Tensor scaled = uninitialized_tensor(DType::kF32, op.outputs[0].shape);
  kernels::binary(Binary::kMul, op.inputs[0], op.inputs[1], scaled.view);
  if (op.inputs.size() > 2) kernels::add_into(op.inputs[2], scaled.view);
  kernels::cast(scaled.view, op.outputs[0], {.rounding = Rounding::kRint, .saturate = true});
  return {};
}

Outcome run_dequantize(const Operands& op) {
  Tensor centred{op.inputs[0]};
  if (op.inputs.size() > 2) {
    centred = uninitialized_tensor(DType::kF32, op.outputs[0].shape);
    kernels::binary(Binary::kSub, op.inputs[0], op.inputs[2], centred.view);
  }
  kernels::binary(Binary::kMul, centred.view, op.inputs[1], op.outputs[0]);
  return {};
}

template <DType Usual>
Operation scaling_row(std::string_view name, std::string_view summary, decltype(Operation::run) run) {
  return {
      .name = name,
      .summary = summary,
      .inputs = {{"x"}, {"scale", Role::kOther}, {"offset", Role::kOther}},
      .min_inputs = 2,
      .max_inputs = 3,
      .infer =
          [](Inputs inputs, const Attributes&, Outputs outputs) {
            give_broadcast(outputs[0], inputs);
            if (!outputs[0].type) outputs[0].type = Usual;
          },
      .run = run,
      .spread = spread_elementwise,
  };
}

void infer_quantize_mx(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  const Dims& shape = inputs[0].shape;
  checked_int(attributes[1], "scale", 0, 1);
  give_any_type(outputs[0], DType::kE4M3, shape);
  if (!is_float(*outputs[0].type) || !is_signed(*outputs[0].type) || size_of(*outputs[0].type) > 1) {
    misfit("MX elements are signed floats of 8 bits or fewer, not {}", name_of(*outputs[0].type));
  }
  give(outputs[1], DType::kE8M0, with_scaled_axis(shape, checked_axis(attributes[0], shape), 1, kMxBlock));
}

Operation quantize_mx_row() {
  return {
      .name = "quantize_mx",
      .summary =
          "MX elements (e4m3 unless given) and an e8m0 scale for each 32 of them along the axis. `floor` "
          "is the OCP rule; with `ceil` nothing saturates",
      .inputs = {{"x"}},
      .outputs = 2,
      .attributes = {int_attribute("axis", -1), choice_attribute("scale", {"floor", "ceil"})},
      .infer = infer_quantize_mx,
      .run = [](const Operands& op) -> Outcome {
        kernels::quantize_mx(op.inputs[0], checked_axis(op.attributes[0], op.inputs[0].shape),
                             static_cast<kernels::MxScale>(op.attributes[1]), op.outputs[0], op.outputs[1]);
        return {};
      },
      .spread =
          [](const Operands&, const Operands& marks) {
            const int axis = checked_axis(marks.attributes[0], marks.inputs[0].shape);
            spread_blocks(marks.inputs[0], kMxBlock, marks.outputs[0], kMxBlock, axis);
            spread_blocks(marks.inputs[0], kMxBlock, marks.outputs[1], 1, axis);
          },
  };
}

void infer_dequantize_mx(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  const Dims& shape = inputs[0].shape;
  const Dims& scales = inputs[1].shape;
  const Dims wanted = with_scaled_axis(shape, checked_axis(attributes[0], shape), 1, kMxBlock);
  if (!may_be_equal(wanted, scales)) {
    misfit("shape {} needs scales of shape {}, not {}", describe(shape), describe(wanted), describe(scales));
  }
  give_any_type(outputs[0], DType::kF32, shape);
}

Operation dequantize_mx_row() {
  return {
      .name = "dequantize_mx",
      .summary = "each 32 elements along the axis times their scale, as f32",
      .inputs = {{"x"}, {"scales", Role::kOther}},
      .min_inputs = 2,
      .max_inputs = 2,
      .attributes = {int_attribute("axis", -1)},
      .infer = infer_dequantize_mx,
      .run = [](const Operands& op) -> Outcome {
        const int axis = checked_axis(op.attributes[0], op.inputs[0].shape);
        kernels::dequantize_mx(op.inputs[0], op.inputs[1], axis, op.outputs[0]);
        return {};
      },
      .spread =
          [](const Operands&, const Operands& marks) {
            const int axis = checked_axis(marks.attributes[0], marks.inputs[0].shape);
            kernels::repeat(marks.inputs[1], axis, kMxBlock, marks.outputs[0]);
            add_marks(marks.inputs[0], marks.outputs[0]);
          },
  };
}

}  // namespace

std::vector<Operation> format_operations() {
  return {
      cast_row(),
      bitcast_row(),
      bit_packing_row<8, 1>("packbits", "eight truth values of the last axis in each u8"),
      bit_packing_row<1, 8>("unpackbits", "each u8 of the last axis as eight, which are 0 or 1"),
      scaling_row<DType::kI8>("quantize", "x * scale + offset, rounded to even and saturated, as i8",
                              run_quantize),
      scaling_row<DType::kF32>("dequantize", "(x - offset) * scale, as f32", run_dequantize),
      quantize_mx_row(),
      dequantize_mx_row(),
  };
}

}  // namespace flowverify::ir
