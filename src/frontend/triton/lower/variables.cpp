#include "frontend/triton/lower/variables.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

// With no extents, an integer or a pointer needs no tensor.
Value variable_like(Emitter& emit, const Value& model, const Dims& extents) {
  const auto new_scalar = [&] { return emit.read(emit.builder.new_scalar("v")); };
  Value variable{.type = model.type, .extents = extents};
  for (size_t i = 0; i < model.parts.size(); ++i) variable.parts.push_back(new_scalar());
  if (!model.parts.empty()) return variable;
  const bool needs_tensor = !extents.empty() || is_float_number(model.type);
  if (needs_tensor)
    variable.tensor = ir::Region{.buffer = emit.builder.new_buffer({.name = "v", .type = lane_type(model)})};
  if (!needs_tensor || holds_pointers(model)) variable.scalar = new_scalar();
  return variable;
}

void give_ideal_variable(Emitter& emit, Value& variable, const Dims& extents) {
  variable.unwrapped =
      std::make_shared<Value>(variable_like(emit, {.type = number_type(DType::kI64)}, extents));
}

// A set of assignments that take effect together.
class ParallelMove {
 public:
  explicit ParallelMove(Emitter& emit) : emit_(emit) {}

  void add(const Value& variable, const Value& value) {
    for (size_t i = 0; i < variable.parts.size(); ++i) add_scalar(variable.parts[i], value.parts[i]);
    if (variable.scalar != ir::kNone) add_scalar(variable.scalar, value.scalar);
    if (variable.tensor) {
      const ir::BufferId from = full_tensor(emit_, tensor_part(value), variable.extents).buffer;
      if (from != variable.tensor->buffer) aliases_.push_back({variable.tensor->buffer, from});
    }
    if (variable.unwrapped) add(*variable.unwrapped, integers::resize(emit_, ideal_of(value), DType::kI64));
  }

  // The scalars go first, since one may read an element of a tensor that is about to be replaced.
  void finish() {
    std::set<int64_t> changed;
    for (ir::Assign& assign : assigns_) {
      if (reads_any(assign.value, changed)) assign.value = emit_.keep(assign.value);
      changed.insert(assign.scalar);
    }
    for (const ir::Assign& assign : assigns_) emit_.append(assign);
    changed.clear();
    for (ir::Alias& alias : aliases_) {
      if (changed.contains(alias.from)) {
        const ir::BufferId saved = emit_.builder.new_buffer(emit_.builder.program.buffers[alias.from]);
        emit_.append(ir::Alias{saved, std::exchange(alias.from, saved)});
      }
      changed.insert(alias.buffer);
    }
    for (const ir::Alias& alias : aliases_) emit_.append(alias);
  }

 private:
  // A pointer's scalar moves apart from its offsets.
  Value tensor_part(const Value& value) {
    if (!holds_pointers(value)) return value;
    if (!value.tensor) return integer_constant(emit_, DType::kI64, 0);
    return tensor_value(emit_, number_type(DType::kI64), *value.tensor, value.extents);
  }

  void add_scalar(ir::ExprId variable, ir::ExprId value) {
    if (variable != value)
      assigns_.push_back({static_cast<ir::ScalarId>(emit_.exprs()[variable].value), value});
  }

  bool reads_any(ir::ExprId expr, const std::set<int64_t>& scalars) const {
    if (expr == ir::kNone || scalars.empty()) return false;
    const ir::Expr& node = emit_.exprs()[expr];
    if (node.kind == ir::ExprKind::kScalar) return scalars.contains(node.value);
    return reads_any(node.a, scalars) || reads_any(node.b, scalars) || reads_any(node.c, scalars);
  }

  Emitter& emit_;
  std::vector<ir::Assign> assigns_;
  std::vector<ir::Alias> aliases_;
};

}  // namespace

Value merging_variable(Emitter& emit, const Value& a, const Value& b) {
  expect_that(a.type == b.type, "the two sides of a branch give different types");
  Value variable = variable_like(emit, a, joint_extents(a.extents, b.extents));
  variable.differs_by_thread = a.differs_by_thread || b.differs_by_thread;
  if (!is_integer_number(a.type)) return variable;
  const Bounds first = bounds_of(emit, a);
  const Bounds second = bounds_of(emit, b);
  variable.bounds = Bounds{std::min(first.low, second.low), std::max(first.high, second.high)};
  if (a.unwrapped || b.unwrapped)
    give_ideal_variable(emit, variable, joint_extents(ideal_of(a).extents, ideal_of(b).extents));
  return variable;
}

Value carried_variable(Context& context, const Value& first) {
  const Dims extents = !first.parts.empty()      ? Dims()
                       : first.differs_by_thread ? first.extents
                                                 : context.region_lanes.value_or(first.type.shape);
  Value variable = variable_like(context.emit, first, extents);
  variable.differs_by_thread = first.differs_by_thread;
  const DType type = first.type.element;
  // An ideal value that reaches no pointer is removed with the other unused statements.
  if (is_number(first.type) && is_integer(type) &&
      (type != DType::kI64 || extents.empty() || first.unwrapped))
    give_ideal_variable(context.emit, variable, extents);
  return variable;
}

void assign_variables(Emitter& emit, std::span<const Value> variables, std::span<const Value> values) {
  if (variables.size() != values.size())
    refuse("{} values are given where {} are needed", values.size(), variables.size());
  ParallelMove move(emit);
  for (size_t i = 0; i < values.size(); ++i) {
    expect_that(values[i].type == variables[i].type, "a value changes its type on its way round a loop");
    if (values[i].differs_by_thread && !variables[i].differs_by_thread)
      throw Unmodelled{"a value that a loop carries, and that comes to differ by thread"};
    move.add(variables[i], values[i]);
  }
  move.finish();
}

}  // namespace flowverify::triton
