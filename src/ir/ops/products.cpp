#include "ir/ops/families.h"
#include "ir/ops/rules.h"
#include "kernels/elementwise.h"
#include "kernels/lanes.h"
#include "kernels/matmul.h"

namespace flowverify::ir {
namespace {

// A factor's sizes. A vector has no `outer`.
struct FactorShape {
  Dims batch;
  std::optional<int64_t> outer;
  int64_t inner = 0;
};

FactorShape factor_shape(const Dims& shape, bool inner_is_last) {
  require_axes(shape, 1);
  if (shape.size() == 1) return {.inner = shape[0]};
  const int64_t rows = shape[shape.size() - 2];
  return {Dims({shape.begin(), shape.end() - 2}), inner_is_last ? rows : shape.back(),
          inner_is_last ? shape.back() : rows};
}

void infer_matmul(Inputs inputs, const Attributes& attributes, Outputs outputs) {
  const FactorShape a = factor_shape(inputs[0].shape, attributes[0] == 0);
  const FactorShape b = factor_shape(inputs[1].shape, attributes[1] != 0);
  if (!may_be_equal(a.inner, b.inner)) {
    misfit("shapes {} and {} cannot be multiplied: their inner sizes are {} and {}",
           describe(inputs[0].shape), describe(inputs[1].shape), a.inner, b.inner);
  }
  Dims shape = broadcast_together(a.batch, b.batch);
  if (a.outer) shape.push_back(*a.outer);
  if (b.outer) shape.push_back(*b.outer);
  if (inputs.size() > 2) require_broadcast(inputs[2].shape, shape);
  if (!outputs[0].type) require_type(inputs[1].type, inputs[0].type);
  const DType type = inputs[0].type;
  const DType wide = is_float(type) ? DType::kF32 : DType::kI32;
  give_any_type(outputs[0], size_of(type) == 1 ? wide : type, shape);
}

// The operands as stacks of matrices, with their transposes applied.
struct Product {
  View a;
  View b;
  std::optional<View> addend;
  View out;
};

Product product_of(const Operands& op) {
  const auto oriented = [](const View& view, double transposed) {
    const int last = view.shape.size() - 1;
    return transposed != 0 && last > 0 ? swap_axes(view, last - 1, last) : view;
  };
  Product product{oriented(op.inputs[0], op.attributes[0]), oriented(op.inputs[1], op.attributes[1]),
                  std::nullopt, op.outputs[0]};
  if (op.inputs.size() > 2) product.addend = broadcast_to(op.inputs[2], product.out.shape);
  const auto restore_axis = [&](int from_end) {
    const int axis = product.out.shape.size() - from_end;
    product.out = kernels::with_axis(product.out, axis);
    if (product.addend) product.addend = kernels::with_axis(*product.addend, axis);
  };
  if (product.b.shape.size() == 1) {
    product.b = kernels::with_axis(product.b, 1);
    restore_axis(0);
  }
  if (product.a.shape.size() == 1) {
    product.a = kernels::with_axis(product.a, 0);
    restore_axis(1);
  }
  return product;
}

Outcome run_matmul(const Operands& op) {
  const Product product = product_of(op);
  kernels::matmul(product.a, product.b, product.addend ? &*product.addend : nullptr, product.out);
  return {};
}

int64_t multiply_adds_of_matmul(const Operands& op) {
  return op.outputs[0].count() * factor_shape(op.inputs[0].shape, op.attributes[0] == 0).inner;
}

void spread_matmul(const Operands& /*values*/, const Operands& marks) {
  const Product product = product_of(marks);
  const Tensor rows = marks_of_lanes(product.a, product.a.shape.size() - 1);
  const Tensor columns = marks_of_lanes(product.b, product.b.shape.size() - 2);
  kernels::binary(kernels::Binary::kLogicalOr, product.addend.value_or(rows.view), rows.view, product.out);
  add_marks(columns.view, product.out);
}

}  // namespace

std::vector<Operation> product_operations() {
  return {{
      .name = "matmul",
      .summary =
          "the matrix product plus the addend, summed in 32 bits or more and rounded once; f32 or i32 for "
          "factors of 8 bits or fewer",
      .inputs = {{"a"}, {"b"}, {"addend", Role::kOther}},
      .min_inputs = 2,
      .max_inputs = 3,
      .attributes = {bool_attribute("transpose_a"), bool_attribute("transpose_b")},
      .infer = infer_matmul,
      .run = run_matmul,
      .spread = spread_matmul,
      .may_alias = 0b100,
      .multiply_adds = multiply_adds_of_matmul,
  }};
}

}  // namespace flowverify::ir
