#include "frontend/triton/lower/rules.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"

namespace flowverify::triton {
namespace {

struct ListedRule {
  const Rule* rule = nullptr;
  bool on_each_lane = false;
};

ListedRule listed_rule(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, ListedRule> all;
    const auto list = [&](std::initializer_list<std::span<const Rule>> families, bool on_each_lane) {
      for (const std::span<const Rule> family : families) {
        for (const Rule& rule : family) all.emplace(rule.name, ListedRule{&rule, on_each_lane});
      }
    };
    list({integer_rules(), float_rules(), conversion_rules(), pointer_rules(), control_rules()}, true);
    list({shape_rules(), product_rules(), reduction_rules(), program_rules(), memory_rules()}, false);
    return all;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? ListedRule() : found->second;
}

// The result for each thread, from the same function on constants. It is empty if that cannot be told now.
std::vector<int64_t> folded_by_thread(Emitter& emit, const std::vector<Value>& operands,
                                      const LaneFunction& function) {
  size_t threads = 0;
  for (const Value& operand : operands) {
    if (operand.of_threads.empty() && !constant_of(emit, operand)) return {};
    threads = std::max(threads, operand.of_threads.size());
  }
  std::vector<int64_t> results;
  std::vector<Value> own = operands;
  for (size_t thread = 0; thread < threads; ++thread) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i].of_threads.empty())
        own[i] = uniform_value(operands[i].type, emit.constant(operands[i].of_threads.at(thread)));
    }
    const std::optional<int64_t> result = constant_of(emit, function(own));
    if (!result) return {};
    results.push_back(*result);
  }
  return results;
}

}  // namespace

const Rule* rule_for(std::string_view name) { return listed_rule(name).rule; }
bool acts_on_each_lane(std::string_view name) { return listed_rule(name).on_each_lane; }

void expect_that(bool holds, std::string_view otherwise) {
  if (!holds) refuse("{}", otherwise);
}

void expect_operands(const mlir::Operation& operation, size_t count) {
  if (operation.operands.size() != count)
    refuse("it has {} operands, and needs {}", operation.operands.size(), count);
}

int64_t required_number(const mlir::Operation& operation, std::string_view attribute) {
  const std::optional<int64_t> number = operation.number(attribute);
  if (!number) refuse("it needs a number for its attribute `{}`", attribute);
  return *number;
}

int required_axis(const mlir::Operation& operation, const Dims& shape) {
  const int64_t axis = required_number(operation, "axis");
  if (axis < 0 || axis >= shape.size()) refuse("the shape {} has no axis {}", to_string(shape), axis);
  return static_cast<int>(axis);
}

const mlir::Region& sole_region(const mlir::Operation& operation) {
  expect_that(operation.regions.size() == 1, "it needs one region");
  return operation.regions[0];
}

bool is_number(const mlir::Type& type) {
  return type.kind == mlir::Type::Kind::kNumber || type.kind == mlir::Type::Kind::kShared;
}

bool is_float_number(const mlir::Type& type) { return is_number(type) && is_float(type.element); }
bool is_integer_number(const mlir::Type& type) { return is_number(type) && !is_float(type.element); }
bool is_truth(const mlir::Type& type) { return is_number(type) && type.element == DType::kBool; }

bool has_same_lanes(const mlir::Type& a, const mlir::Type& b) {
  return (a.kind == b.kind || (is_number(a) && is_number(b))) && a.element == b.element;
}

ir::ExprId uniform_scalar(const Value& value, std::string_view what) {
  if (!value.type.shape.empty() || is_float_number(value.type) || !value.parts.empty())
    refuse("{} must be one integer", what);
  if (!is_scalar_expr(value))
    throw Unmodelled{fmt::format("{} that differs by {}", what, value.differs_by_thread ? "thread" : "lane")};
  return value.scalar;
}

Value across_threads(Emitter& emit, const std::vector<Value>& operands, const LaneFunction& function) {
  Value result = function(operands);
  if (std::ranges::none_of(operands, &Value::differs_by_thread)) return result;
  result.differs_by_thread = !result.extents.empty();
  result.of_threads.clear();
  if (!result.differs_by_thread || !is_integer_number(result.type)) return result;
  result.of_threads = folded_by_thread(emit, operands, function);
  if (result.of_threads.empty()) return result;
  const auto [low, high] = std::ranges::minmax(result.of_threads);
  return with_bounds(emit, std::move(result), {low, high});
}

void define_lanes(Context& context, const mlir::Operation& operation, const LaneFunction& function) {
  const mlir::Type& type = context.result_type(operation);
  const std::vector<Value> operands = context.operands(operation);
  for (const Value& operand : operands) {
    if (!operand.type.shape.empty() && !(operand.type.shape == type.shape)) {
      refuse("an operand has the shape {}, and the result {}", to_string(operand.type.shape),
             to_string(type.shape));
    }
    if (operand.differs_by_thread && !type.shape.empty())
      throw Unmodelled{"a tensor made from a value that differs by thread"};
  }
  context.define(operation, across_threads(context.emit, operands, function));
}

}  // namespace flowverify::triton
