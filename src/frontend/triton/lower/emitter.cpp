#include "frontend/triton/lower/emitter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace flowverify::triton {
namespace {

constexpr int32_t kLongestLazyExpr = 48;
constexpr size_t kMostUnmodelled = 32;

ir::Pipe pipe_of_action(const ir::Action& action) {
  const auto* compute = std::get_if<ir::Compute>(&action);
  if (compute == nullptr) return ir::Pipe::kScalar;
  return ir::operation(compute->operation).multiply_adds != nullptr ? ir::Pipe::kCube : ir::Pipe::kVector;
}

}  // namespace

ir::Location Emitter::locate(std::span<const SourceLine> stack, int32_t outer) {
  std::optional<ir::Location> place;
  for (size_t i = stack.size(); i-- > 0;) {
    const auto known = sources.find(stack[i].file);
    const bool is_last_resort = i == 0 && !place && outer == ir::kNone;
    if (known != sources.end() && known->second.is_library && !is_last_resort) continue;
    const int32_t caller = place ? as_caller(*place) : outer;
    const std::string_view name = known == sources.end() ? stack[i].file : known->second.name;
    place = ir::Location{.file = builder.file_number(name), .line = stack[i].line, .caller = caller};
  }
  if (place) return *place;
  return outer == ir::kNone ? ir::Location() : builder.program.callers[outer];
}

int32_t Emitter::as_caller(const ir::Location& place) {
  std::vector<ir::Location>& callers = builder.program.callers;
  const auto [entry, is_new] =
      callers_.try_emplace({place.file, place.line, place.caller}, static_cast<int32_t>(callers.size()));
  if (is_new) callers.push_back(place);
  return entry->second;
}

ir::StatementId Emitter::append(ir::Action action) {
  ir::Origin origin{.opcode = opcode, .pipe = pipe_of_action(action)};
  return builder.append({.action = std::move(action), .where = where}, std::move(origin));
}

void Emitter::note_unmodelled(std::string what) {
  std::vector<ir::Unsupported>& all = builder.program.unsupported;
  const auto is_same = [&](const ir::Unsupported& other) {
    return other.what == what && other.where.file == where.file && other.where.line == where.line;
  };
  if (all.size() < kMostUnmodelled && std::ranges::none_of(all, is_same))
    all.push_back({std::move(what), where});
}

ir::ExprId Emitter::select(ir::ExprId condition, ir::ExprId a, ir::ExprId b) {
  return a == b ? a : exprs().make({.kind = ir::ExprKind::kSelect, .a = condition, .b = a, .c = b});
}

std::vector<ir::ExprId> Emitter::constants(const Dims& numbers) {
  std::vector<ir::ExprId> ids;
  for (const int64_t number : numbers) ids.push_back(constant(number));
  return ids;
}

ir::ExprId Emitter::keep(ir::ExprId expr) {
  if (exprs().constant_value(expr)) return expr;
  const ir::ScalarId scalar = builder.new_scalar("s");
  append(ir::Assign{scalar, expr});
  return read(scalar);
}

ir::ExprId Emitter::keep_if_long(ir::ExprId expr) {
  while (std::ssize(lengths_) <= expr) {
    const ir::Expr& node = exprs()[static_cast<ir::ExprId>(lengths_.size())];
    int32_t length = 1;
    for (const ir::ExprId part : {node.a, node.b, node.c}) length += part == ir::kNone ? 0 : lengths_[part];
    lengths_.push_back(std::min(length, kLongestLazyExpr + 1));
  }
  return lengths_[expr] > kLongestLazyExpr ? keep(expr) : expr;
}

ir::ExprId Emitter::negation(ir::ExprId condition) {
  using enum ir::ExprKind;
  const ir::Expr node = exprs()[condition];
  switch (node.kind) {
    case kEqual: return binary(kNotEqual, node.a, node.b);
    case kNotEqual: return binary(kEqual, node.a, node.b);
    case kLess: return binary(kLessEqual, node.b, node.a);
    case kLessEqual: return binary(kLess, node.b, node.a);
    default: return exprs().make({.kind = kNot, .a = condition});
  }
}

ir::ExprId Emitter::element_of(ir::BufferId buffer) {
  return *elements_.insert(exprs().load(buffer, {})).first;
}

std::optional<ir::BufferId> Emitter::holder_of(ir::ExprId expr) const {
  if (!elements_.contains(expr)) return std::nullopt;
  return static_cast<ir::BufferId>(builder.program.exprs[expr].value);
}

ir::Region Emitter::new_tensor(DType type, const std::optional<Dims>& shape) {
  ir::Declare declare{.buffer = builder.new_buffer({.name = "t", .type = type})};
  if (shape) declare.shape = constants(*shape);
  ir::Region region{.buffer = declare.buffer};
  append(std::move(declare));
  return region;
}

ir::Region Emitter::compute(std::string_view operation, std::vector<ir::Operand> inputs, DType type,
                            const std::optional<Dims>& shape, const ir::Attributes& attributes) {
  const std::optional<ir::OperationId> id = ir::operation_named(operation);
  if (!id) refuse("there is no operation named {}", operation);
  ir::Region output = new_tensor(type, shape);
  append(ir::Compute{*id, std::move(inputs), {output}, ir::attributes_of(ir::operation(*id), attributes)});
  return output;
}

void Emitter::require(ir::ExprId condition, FindingKind kind, std::string message) {
  if (exprs().constant_value(condition).value_or(0) != 0) return;
  ir::Block failure = builder.collect([&] { append(ir::Fail{kind, std::move(message)}); });
  append(ir::If{.condition = negation(condition), .then = std::move(failure)});
}

Value uniform_value(const mlir::Type& type, ir::ExprId scalar) { return {.type = type, .scalar = scalar}; }

Value tensor_value(Emitter& emit, const mlir::Type& type, ir::Region tensor, const Dims& extents) {
  const bool is_pointer = type.kind == mlir::Type::Kind::kPointer;
  if (!extents.empty() || (is_float(type.element) && !is_pointer)) {
    return {.type = type,
            .scalar = is_pointer ? emit.constant(0) : ir::kNone,
            .tensor = std::move(tensor),
            .extents = extents};
  }
  if (!tensor.axes.empty())
    tensor = emit.compute("copy", {tensor}, emit.builder.program.buffers[tensor.buffer].type);
  return uniform_value(type, emit.element_of(tensor.buffer));
}

ir::Operand operand_of(Emitter& emit, const Value& value) {
  const bool is_pointer = value.type.kind == mlir::Type::Kind::kPointer;
  const DType type = is_pointer ? DType::kI64 : value.type.element;
  if (value.tensor) {
    if (!is_pointer || emit.exprs().constant_value(value.scalar) == 0) return *value.tensor;
    return emit.compute("add", {*value.tensor, ir::Number{type, value.scalar}}, type);
  }
  if (value.literal) return ir::Number{.type = type, .literal = *value.literal};
  if (value.scalar == ir::kNone)
    refuse("{} is given something that is neither a number nor a pointer", emit.opcode);
  // As a tensor it passes its mark on if it was never written, where reading it would be a finding.
  const std::optional<ir::BufferId> holder = emit.holder_of(value.scalar);
  if (holder && emit.builder.program.buffers[*holder].type == type) return ir::Region{.buffer = *holder};
  return ir::Number{type, value.scalar};
}

ir::Region full_tensor(Emitter& emit, const Value& value, const Dims& shape) {
  const ir::Operand operand = operand_of(emit, value);
  const auto* region = std::get_if<ir::Region>(&operand);
  if (region != nullptr && region->axes.empty() && region->frame.empty() && value.extents == shape)
    return *region;
  const bool is_pointer = value.type.kind == mlir::Type::Kind::kPointer;
  return emit.compute("copy", {operand}, is_pointer ? DType::kI64 : value.type.element, shape);
}

}  // namespace flowverify::triton
