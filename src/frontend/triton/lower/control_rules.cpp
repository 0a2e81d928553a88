// Loops, branches and inlined calls. None of them makes a Jump that leaves the kernel.

#include <utility>

#include "base/error.h"
#include "frontend/triton/lower/branches.h"
#include "frontend/triton/lower/folded_branches.h"
#include "frontend/triton/lower/integers.h"
#include "frontend/triton/lower/rules.h"
#include "frontend/triton/lower/variables.h"

namespace flowverify::triton {
namespace {

void define_all_results(Context& context, const mlir::Operation& operation, std::vector<Value> results) {
  if (results.size() != operation.results.size())
    refuse("it has {} results, and its region gives {}", operation.results.size(), results.size());
  for (size_t i = 0; i < results.size(); ++i) context.define(operation, std::move(results[i]), i);
}

std::vector<Value> start_carrying(Context& context, std::span<const Value> first) {
  std::vector<Value> variables;
  for (const Value& value : first) variables.push_back(carried_variable(context, value));
  assign_variables(context.emit, variables, first);
  return variables;
}

void lower_scf_if(Context& context, const mlir::Operation& operation) {
  expect_operands(operation, 1);
  expect_that(operation.regions.size() == 2, "it needs two regions");
  const auto side = [&](size_t which) -> BranchSide {
    return [&, which] {
      const mlir::Region& region = operation.regions[which];
      return region.empty() ? std::vector<Value>() : context.lower_region(region, {}, "scf.yield");
    };
  };
  note_if_folded(context, context.operand(operation, 0), blocks_of(operation.regions[0]),
                 blocks_of(operation.regions[1]));
  define_all_results(context, operation,
                     lower_branch(context, context.operand(operation, 0), side(0), side(1)));
}

// The IR would count down with a negative step, where a device tests `index < end` all the same.
void keep_step_positive(Emitter& emit, ir::For& loop) {
  using enum ir::ExprKind;
  const ir::ExprId rises = emit.binary(kLess, emit.constant(0), loop.step);
  emit.require(emit.binary(kOr, rises, emit.binary(kLessEqual, loop.end, loop.begin)),
               FindingKind::kBadScalar,
               "the step of a loop is not positive, so the loop does not reach its end");
  loop.end = emit.select(rises, loop.end, loop.begin);
  loop.step = emit.binary(kMax, loop.step, emit.constant(1));
}

void lower_scf_for(Context& context, const mlir::Operation& operation) {
  constexpr size_t kLimits = 3;  // the begin, the end and the step
  Emitter& emit = context.emit;
  std::vector<Value> operands = context.operands(operation);
  expect_that(operands.size() >= kLimits, "it needs two bounds and a step");
  const mlir::Type type = operands[0].type;
  const bool is_unsigned = operation.attribute("unsignedCmp") != nullptr;
  for (Value& limit : std::span(operands).first(kLimits)) {
    expect_that(is_integer_number(type) && limit.type == type, "its bounds must be integers of one type");
    uniform_scalar(limit, "a loop's bound");
    if (is_unsigned) limit = integers::resize_unsigned(emit, limit, DType::kI64);
  }
  ir::For loop{.index = emit.builder.new_scalar("i"),
               .begin = operands[0].scalar,
               .end = operands[1].scalar,
               .step = operands[2].scalar,
               .label = ""};
  if (bounds_of(emit, operands[2]).low <= 0) keep_step_positive(emit, loop);
  Value index = uniform_value(operands[0].type, emit.read(loop.index));
  const int64_t lowest = bounds_of(emit, operands[0]).low;
  const int64_t end = bounds_of(emit, operands[1]).high;
  index.bounds = Bounds{lowest, end > lowest ? end - 1 : lowest};

  std::vector<Value> variables = start_carrying(context, std::span(operands).subspan(kLimits));
  const ir::Location header = emit.where;
  loop.body = emit.builder.collect([&] {
    std::vector<Value> arguments{integers::resize(emit, index, type.element)};
    arguments.insert(arguments.end(), variables.begin(), variables.end());
    assign_variables(emit, variables,
                     context.lower_region(sole_region(operation), std::move(arguments), "scf.yield"));
  });
  emit.where = header;
  emit.append(std::move(loop));
  define_all_results(context, operation, std::move(variables));
}

// Control leaves just after the first region, so what that gave still holds and needs no variables. A spin
// then has only assignments and one test between two runs of its atomic.
void lower_scf_while(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  expect_that(operation.regions.size() == 2, "it needs two regions");
  const std::vector<Value> variables = start_carrying(context, context.operands(operation));
  std::vector<Value> results;
  ir::Block body = emit.builder.collect([&] {
    results = context.lower_region(operation.regions[0], variables, "scf.condition");
    expect_that(!results.empty() && is_truth(results[0].type), "its first region must give a condition");
    const ir::ExprId is_over = emit.negation(uniform_scalar(results[0], "a loop's condition"));
    results.erase(results.begin());
    emit.append(ir::If{.condition = is_over,
                       .then = emit.builder.collect([&] { emit.append(ir::Jump{ir::Jump::Kind::kBreak}); }),
                       .role = ir::If::Role::kLoopTest});
    assign_variables(emit, variables, context.lower_region(operation.regions[1], results, "scf.yield"));
  });
  emit.append(ir::While{emit.constant(1), std::move(body)});
  define_all_results(context, operation, std::move(results));
}

void lower_inlined_body(Context& context, const mlir::Operation& operation) {
  define_all_results(context, operation, context.lower_region(sole_region(operation), {}, "tt.return"));
}

// `prepare` or the operation that holds it deals with each of these where it belongs.
void refuse_as_misplaced(Context& /*context*/, const mlir::Operation& /*operation*/) {
  refuse("it cannot stand in the middle of a block");
}

}  // namespace

std::span<const Rule> control_rules() {
  static constexpr Rule kRules[] = {
      {"scf.if", lower_scf_if},
      {"scf.for", lower_scf_for},
      {"scf.while", lower_scf_while},
      {kInlinedBody, lower_inlined_body},
      {"builtin.module", refuse_as_misplaced},
      {"tt.func", refuse_as_misplaced},
      {"tt.call", refuse_as_misplaced},
      {"tt.return", refuse_as_misplaced},
      {"scf.yield", refuse_as_misplaced},
      {"scf.condition", refuse_as_misplaced},
      {"cf.br", refuse_as_misplaced},
      {"cf.cond_br", refuse_as_misplaced},
      {"tt.reduce.return", refuse_as_misplaced},
      {"tt.scan.return", refuse_as_misplaced},
      {"tt.map_elementwise.return", refuse_as_misplaced},
  };
  return kRules;
}

}  // namespace flowverify::triton
