#include "frontend/triton/lower/access.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace flowverify::triton {
namespace {

// For each value, those that it is computed or handed on from.
class ValueSources {
 public:
  explicit ValueSources(const mlir::Region& body) { note(body, nullptr); }

  bool reaches_a_loop_test(std::span<const mlir::ValueId> values) const {
    std::vector<mlir::ValueId> pending = loop_tests_;
    std::set<mlir::ValueId> seen;
    while (!pending.empty()) {
      const mlir::ValueId value = pending.back();
      pending.pop_back();
      if (std::ranges::find(values, value) != values.end()) return true;
      const auto known = sources_.find(value);
      if (seen.insert(value).second && known != sources_.end())
        pending.insert(pending.end(), known->second.begin(), known->second.end());
    }
    return false;
  }

 private:
  void link(std::span<const mlir::ValueId> targets, std::span<const mlir::ValueId> from) {
    for (const mlir::ValueId target : targets)
      sources_[target].insert(sources_[target].end(), from.begin(), from.end());
  }

  // Whatever a region hands on may reach any result of its owner, and any argument of that owner's regions.
  void hand_on(const mlir::Operation& owner, std::span<const mlir::ValueId> values) {
    link(owner.results, values);
    for (const mlir::Region& region : owner.regions) {
      if (!region.empty()) link(region.front().arguments, values);
    }
  }

  void note(const mlir::Region& region, const mlir::Operation* owner) {
    for (const mlir::Block& block : region) {
      for (const mlir::Operation& operation : block.operations) {
        hand_on(operation, operation.operands);
        if (owner != nullptr && &operation == &block.operations.back()) hand_on(*owner, operation.operands);
        if (operation.name == "scf.condition" && !operation.operands.empty())
          loop_tests_.push_back(operation.operands.front());
        for (const mlir::Region& inner : operation.regions) note(inner, &operation);
      }
    }
  }

  std::map<mlir::ValueId, std::vector<mlir::ValueId>> sources_;
  std::vector<mlir::ValueId> loop_tests_;
};

ir::Region mask_tensor(Emitter& emit, const Value& mask) {
  return mask.tensor ? *mask.tensor : full_tensor(emit, mask, {});
}

}  // namespace

DType stored_type(const mlir::Type& type) {
  if (type.kind == mlir::Type::Kind::kPointer) return DType::kI64;
  if (type.kind != mlir::Type::Kind::kNumber) throw Unmodelled{"memory that holds the type " + type.text};
  return type.element;
}

DType signed_type_of_size(size_t bytes) {
  constexpr std::array kTypes{DType::kI8, DType::kI16, DType::kI32, DType::kI64};
  return kTypes[std::countr_zero(bytes)];
}

DType unsigned_type_of_size(size_t bytes) {
  constexpr std::array kTypes{DType::kU8, DType::kU16, DType::kU32, DType::kU64};
  return kTypes[std::countr_zero(bytes)];
}

Dims lane_shape(const Context& context, std::span<const Value> values) {
  if (std::ranges::any_of(values, &Value::differs_by_thread)) return {context.launch.threads};
  return values.empty() ? Dims() : values.front().type.shape;
}

ir::Pointers pointers_to(Emitter& emit, const Value& pointer, const Value* mask, const Dims& shape) {
  if (pointer.type.kind != mlir::Type::Kind::kPointer)
    throw Unmodelled{"an access through what is no pointer"};
  ir::Pointers pointers{.base = pointer.scalar, .shape = emit.constants(shape), .offsets = pointer.tensor};
  if (mask != nullptr && emit.exprs().constant_value(mask->scalar) != 1)
    pointers.mask = mask_tensor(emit, *mask);
  return pointers;
}

DType type_of(const Emitter& emit, const ir::Operand& operand) {
  const auto* number = std::get_if<ir::Number>(&operand);
  return number != nullptr ? number->type
                           : emit.builder.program.buffers[std::get<ir::Region>(operand).buffer].type;
}

ir::Operand reinterpreted(Emitter& emit, const ir::Operand& operand, DType type) {
  const DType from = type_of(emit, operand);
  if (from == type) return operand;
  const auto* number = std::get_if<ir::Number>(&operand);
  if (number != nullptr && number->expr != ir::kNone && is_integer(from) && is_integer(type))
    return ir::Number{type, number->expr};
  return emit.compute("bitcast", {operand}, type);
}

Value result_from(Context& context, const mlir::Type& type, const ir::Operand& lanes, const Dims& shape) {
  Emitter& emit = context.emit;
  const ir::Operand typed = reinterpreted(emit, lanes, stored_type(type));
  const auto* region = std::get_if<ir::Region>(&typed);
  const ir::Region tensor =
      region != nullptr ? *region : emit.compute("copy", {typed}, stored_type(type), shape);
  Value value = tensor_value(
      emit, {.kind = mlir::Type::Kind::kNumber, .element = stored_type(type), .shape = shape}, tensor, shape);
  value.type = type;
  value.differs_by_thread = type.shape.empty() && !shape.empty();
  if (type.kind == mlir::Type::Kind::kPointer && value.tensor) value.scalar = emit.constant(0);
  return value;
}

LaneReader::LaneReader(Emitter& emit, const Value& value, const Dims& shape) {
  if (value.scalar != ir::kNone && !value.tensor) {
    uniform_ = value.scalar;
    return;
  }
  const DType type = stored_type(value.type);
  const DType bits = type == DType::kBool ? type : signed_type_of_size(size_of(type));
  const ir::Operand whole = reinterpreted(emit, full_tensor(emit, value, shape), bits);
  lanes_ = emit.compute("reshape", {whole}, bits, Dims{shape.product()}).buffer;
}

ir::ExprId LaneReader::at(Emitter& emit, ir::ExprId lane) const {
  return lanes_ == ir::kNone ? uniform_ : emit.exprs().load(lanes_, std::array{lane});
}

LaneWriter::LaneWriter(Emitter& emit, const mlir::Type& type, const Dims& shape)
    : type_(type), shape_(shape) {
  if (shape.product() == 1) {
    only_lane_ = emit.builder.new_scalar("");
    emit.append(ir::Assign{only_lane_, emit.constant(0)});
    return;
  }
  const DType bits = signed_type_of_size(size_of(stored_type(type)));
  lanes_ = emit.compute("copy", {ir::Number{bits}}, bits, Dims{shape.product()});
}

void LaneWriter::set(Emitter& emit, ir::ExprId lane, ir::ExprId bits) const {
  if (only_lane_ != ir::kNone) {
    emit.append(ir::Assign{only_lane_, bits});
    return;
  }
  emit.append(ir::Compute{.operation = *ir::operation_named("copy"),
                          .inputs = {ir::Number{type_of(emit, lanes_), bits}},
                          .outputs = {{.buffer = lanes_.buffer, .axes = {{.offset = lane}}}}});
}

Value LaneWriter::finish(Context& context) const {
  Emitter& emit = context.emit;
  if (only_lane_ == ir::kNone)
    return result_from(context, type_, emit.compute("reshape", {lanes_}, type_of(emit, lanes_), shape_),
                       shape_);
  const DType type = stored_type(type_);
  if (!is_float(type)) return uniform_value(type_, emit.read(only_lane_));
  const DType bits = signed_type_of_size(size_of(type));
  return result_from(context, type_,
                     emit.compute("copy", {ir::Number{bits, emit.read(only_lane_)}}, bits, shape_), shape_);
}

void require_all_lanes(const Context& context, const Dims& shape) {
  if (!context.active_threads) return;
  // The first threads have the lanes of a small tensor, and the very first has a scalar.
  const std::vector<int32_t>& active = *context.active_threads;
  const int64_t lanes = shape.product();
  if (shape.size() > 1 || lanes > std::ssize(active) || lanes < 1 || active[lanes - 1] != lanes - 1)
    throw Unmodelled{context.emit.opcode + " in a branch that only some of its threads take"};
}

ir::Threads running_threads(const Context& context) {
  if (!context.active_threads) return ir::kEveryThread;
  if (context.active_threads->size() == 1) return context.active_threads->front();
  return context.own_thread ? ir::kThreadOfLane : ir::kSomeThreads;
}

ir::Threads storing_threads(const Context& context, const Dims& shape) {
  if (shape.product() == 1) return 0;
  return shape.product() < context.launch.threads_in_warp || context.active_threads ? ir::kSomeThreads
                                                                                    : ir::kEveryThread;
}

void fence_running_threads(Context& context, bool system) {
  if (context.own_thread) {
    context.emit.append(ir::MemoryFence{system, running_threads(context)});
    return;
  }
  for (const ir::Threads thread : context.active_threads.value_or(std::vector{ir::kEveryThread}))
    context.emit.append(ir::MemoryFence{system, thread});
}

bool steers_a_loop(const Context& context, const mlir::Operation& operation) {
  return ValueSources(context.kernel.body).reaches_a_loop_test(operation.results);
}

}  // namespace flowverify::triton
