// What a program knows of its grid and its lanes, what it asserts, and the operations that change nothing.

#include <algorithm>
#include <utility>

#include "frontend/triton/lower/rules.h"

namespace flowverify::triton {
namespace {

size_t grid_axis(const mlir::Operation& operation) { return required_axis(operation, {1, 1, 1}); }

void lower_program_id(Context& context, const mlir::Operation& operation) {
  const size_t axis = grid_axis(operation);
  const Value id = uniform_value(number_type(DType::kI32), context.launch.program_id[axis]);
  context.define(operation,
                 with_bounds(context.emit, id, {0, std::max<int64_t>(context.launch.grid[axis] - 1, 0)}));
}

void lower_num_programs(Context& context, const mlir::Operation& operation) {
  context.define(operation,
                 integer_constant(context.emit, DType::kI32, context.launch.grid[grid_axis(operation)]));
}

void lower_make_range(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const int64_t start = required_number(operation, "start");
  const int64_t end = required_number(operation, "end");
  const Dims& shape = context.result_type(operation).shape;
  expect_that(start >= INT32_MIN && start < end && end <= INT32_MAX && shape == Dims{end - start},
              "its result must have an element for each number of its range");
  const ir::Region lanes = emit.compute(
      "arange", {ir::Number{DType::kI32, emit.constant(start)}, ir::Number{DType::kI32, emit.constant(1)}},
      DType::kI32, shape);
  context.define(operation, with_bounds(emit, tensor_value(emit, number_type(DType::kI32), lanes, shape),
                                        {start, end - 1}));
}

void require_of_all_lanes(Context& context, const Value& condition, std::string message) {
  Emitter& emit = context.emit;
  expect_that(is_truth(condition.type), "its condition must be of bools");
  ir::ExprId holds = condition.scalar;
  if (condition.differs_by_thread && context.active_threads) {
    if (std::ssize(condition.of_threads) != context.launch.threads)
      throw Unmodelled{"an assertion that differs by thread, in a branch that does too"};
    holds = emit.constant(std::ranges::all_of(
        *context.active_threads, [&](int32_t thread) { return condition.of_threads[thread] != 0; }));
  } else if (condition.tensor) {
    holds = emit.element_of(emit.compute("all", {*condition.tensor}, DType::kBool).buffer);
  }
  emit.require(holds, FindingKind::kAssertion, std::move(message));
}

void lower_assert(Context& context, const mlir::Operation& operation) {
  const mlir::Attribute* message = operation.attribute("message");
  const bool has_message = message != nullptr && !message->text.empty();
  require_of_all_lanes(context, context.operand(operation, 0),
                       has_message ? "an assertion fails: " + message->text : "an assertion fails");
}

void lower_assume(Context& context, const mlir::Operation& operation) {
  require_of_all_lanes(context, context.operand(operation, 0),
                       "the condition of tl.assume is false, so what the compiled kernel does is undefined");
}

void lower_to_nothing(Context& /*context*/, const mlir::Operation& /*operation*/) {}

}  // namespace

std::span<const Rule> program_rules() {
  static constexpr Rule kRules[] = {
      {"tt.get_program_id", lower_program_id},
      {"tt.get_num_programs", lower_num_programs},
      {"tt.make_range", lower_make_range},
      {"tt.assert", lower_assert},
      {"llvm.intr.assume", lower_assume},
      {"tt.print", lower_to_nothing},
      {"ttg.local_dealloc", lower_to_nothing},
      {"ttng.fence_async_shared", lower_to_nothing},
      // These only guide the scheduling of instructions.
      {"rocdl.sched.barrier", lower_to_nothing},
      {"rocdl.sched.group.barrier", lower_to_nothing},
      {"rocdl.iglp.opt", lower_to_nothing},
      {"rocdl.s.setprio", lower_to_nothing},
      {"amdg.instruction_sched_hint", lower_to_nothing},
      {"amdgpu.instruction_sched_hint", lower_to_nothing},
  };
  return kRules;
}

}  // namespace flowverify::triton
