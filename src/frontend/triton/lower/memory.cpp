// Loads and stores through pointers, and the table of all the rules that reach memory or other threads.

#include "frontend/triton/lower/access.h"
#include "frontend/triton/lower/machine.h"
#include "frontend/triton/lower/words.h"

namespace flowverify::triton {
namespace {

constexpr ir::Ordering kVolatile{.acquires = false, .releases = false};
constexpr int64_t kMostStoredFlags = 32;  // a plain store of more lanes is taken for data

struct LoadOperands {
  const Value* pointer = nullptr;
  const Value* mask = nullptr;
  const Value* other = nullptr;
};

// The mask comes whenever `other` does.
LoadOperands operands_of_load(const Context& context, const mlir::Operation& load, size_t first) {
  const auto given = [&](size_t position) {
    return position < load.operands.size() ? &context.operand(load, position) : nullptr;
  };
  return {&context.operand(load, first), given(first + 1), given(first + 2)};
}

void load_lanes(Context& context, const mlir::Operation& operation, const LoadOperands& operands,
                std::optional<ir::Load::Until> until) {
  Emitter& emit = context.emit;
  const mlir::Type& type = context.result_type(operation);
  const std::vector<Value> all = context.operands(operation);
  const Dims shape = lane_shape(context, std::span(all).subspan(until ? 1 : 0));
  // Each thread loads a scalar for itself.
  if (!shape.empty()) require_all_lanes(context, shape);
  ir::Load load{.from = pointers_to(emit, *operands.pointer, operands.mask, shape), .until = until};
  load.from.threads = running_threads(context);
  if (operands.other != nullptr) load.other = operand_of(emit, *operands.other);
  const ir::Region output = load.output = emit.new_tensor(stored_type(type));
  emit.append(std::move(load));
  context.define(operation, result_from(context, type, output, shape));
}

// Runs what `body` adds if the mask of a scalar is true, or there is none.
void under_scalar_mask(Emitter& emit, const Value* mask, const std::function<void()>& body) {
  if (mask == nullptr || emit.exprs().constant_value(mask->scalar) == 1) return body();
  emit.append(ir::If{.condition = mask->scalar, .then = emit.builder.collect(body)});
}

void load_volatile_word(Context& context, const mlir::Operation& operation, const LoadOperands& operands) {
  Emitter& emit = context.emit;
  const mlir::Type& type = context.result_type(operation);
  const LaneWriter result(emit, type, {});
  if (operands.other != nullptr)
    result.set(emit, 0, LaneReader(emit, *operands.other, {}).at(emit, emit.constant(0)));
  const ir::Word word{.address = operands.pointer->scalar,
                      .bytes = static_cast<int32_t>(size_of(stored_type(type))),
                      .threads = running_threads(context)};
  under_scalar_mask(emit, operands.mask,
                    [&] { result.set(emit, 0, read_word(emit, {.ordering = kVolatile, .word = word})); });
  context.define(operation, result.finish(context));
}

// A volatile spin may be waiting for a plain store, so that must change its counter.
bool may_end_a_spin(Context& context, const Value& value) {
  return context.launch.machine->has_volatile_spin() && value.type.kind == mlir::Type::Kind::kNumber &&
         value.type.shape.product() <= kMostStoredFlags && is_integer(value.type.element);
}

void store_spin_words(Emitter& emit, const Value& pointer, const Value& value, const Value* mask) {
  const Dims& shape = pointer.type.shape;
  const LaneReader addresses(emit, pointer, shape);
  const LaneReader values(emit, value, shape);
  std::optional<LaneReader> masks;
  if (mask != nullptr) masks.emplace(emit, *mask, shape);
  for_each_lane(emit, shape.product(), [&](ir::ExprId lane) {
    const ir::Word word{.address = addresses.at(emit, lane),
                        .bytes = static_cast<int32_t>(size_of(value.type.element)),
                        .sharing = ir::Word::Sharing::kSpins,
                        .threads = thread_of_lanes(shape.product())};
    const Value runs = uniform_value({}, masks ? masks->at(emit, lane) : emit.constant(1));
    under_scalar_mask(emit, &runs, [&] {
      emit.append(ir::Atomic{.kind = ir::Atomic::Kind::kStore,
                             .value = values.at(emit, lane),
                             .ordering = kVolatile,
                             .word = word});
    });
  });
}

void lower_thread_barrier(Context& context, const mlir::Operation& /*operation*/) { meet_threads(context); }

void lower_wait_for_grid(Context& context, const mlir::Operation& /*operation*/) {
  if (context.active_threads) throw Unmodelled{"gdc_wait in a branch that only some threads take"};
  context.launch.machine->wait_for_earlier_grid(context.emit);
}

// It makes no memory visible. When the next kernel may start is decided from this one's text.
void lower_launch_dependents(Context& /*context*/, const mlir::Operation& /*operation*/) {}

constexpr std::array kMemoryRules{
    Rule{"tt.load", lower_load},
    Rule{kPoll, lower_poll},
    Rule{"tt.store", lower_store},
    Rule{"tt.descriptor_load", lower_descriptor_load},
    Rule{"tt.descriptor_store", lower_descriptor_store},
    Rule{"tt.descriptor_reduce", lower_descriptor_reduce},
    Rule{"tt.descriptor_gather", lower_descriptor_gather},
    Rule{"tt.descriptor_scatter", lower_descriptor_scatter},
    Rule{"tt.atomic_rmw", lower_atomic_update},
    Rule{"tt.atomic_cas", lower_atomic_swap},
    Rule{"tt.atomic_load", lower_atomic_load},
    Rule{"tt.atomic_store", lower_atomic_store},
    Rule{"tt.atomic_poll", lower_atomic_poll},
    Rule{"tt.elementwise_inline_asm", lower_inline_assembly},
    Rule{"ttg.barrier", lower_thread_barrier},
    Rule{"gpu.barrier", lower_thread_barrier},
    Rule{"tt.grid_dependency_wait", lower_wait_for_grid},
    Rule{"tt.grid_dependency_launch_dependents", lower_launch_dependents},
};

}  // namespace

void lower_load(Context& context, const mlir::Operation& operation) {
  const LoadOperands operands = operands_of_load(context, operation, 0);
  if (operation.number("isVolatile") == 1) {
    const bool is_scalar = lane_shape(context, context.operands(operation)).empty();
    const bool spins = steers_a_loop(context, operation);
    // Words do not hold all the values of 64 bits, so only a spin on one needs it to be a word.
    if (is_scalar && (spins || size_of(stored_type(context.result_type(operation))) <= sizeof(int32_t)))
      return load_volatile_word(context, operation, operands);
    if (spins)
      throw Unmodelled{"a loop of volatile loads of a tensor whose test is not one value for all lanes"};
  }
  if (operands.pointer->type.kind == mlir::Type::Kind::kBlockPointer)
    return lower_block_pointer_load(context, operation);
  load_lanes(context, operation, operands, std::nullopt);
}

void lower_poll(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Value& sentinel = context.operand(operation, 0);
  const ir::ExprId bits = LaneReader(emit, sentinel, sentinel.type.shape).at(emit, emit.constant(0));
  load_lanes(context, operation, operands_of_load(context, operation, 1),
             ir::Load::Until{bits, operation.number("equal") == 1});
  // The test of such a loop takes in the lanes of all the threads.
  meet_threads(context);
}

void lower_store(Context& context, const mlir::Operation& operation) {
  Emitter& emit = context.emit;
  const Value& pointer = context.operand(operation, 0);
  if (pointer.type.kind == mlir::Type::Kind::kBlockPointer)
    return lower_block_pointer_store(context, operation);
  const Value& value = context.operand(operation, 1);
  const Value* mask = operation.operands.size() > 2 ? &context.operand(operation, 2) : nullptr;
  const Dims& shape = pointer.type.shape;
  if (lane_shape(context, context.operands(operation)) != shape)
    throw Unmodelled{"a store of a scalar that differs by thread"};
  require_all_lanes(context, shape);
  if (may_end_a_spin(context, value)) return store_spin_words(emit, pointer, value, mask);
  ir::Pointers pointers = pointers_to(emit, pointer, mask, shape);
  pointers.threads = storing_threads(context, shape);
  emit.append(ir::Store{std::move(pointers), operand_of(emit, value)});
}

void meet_threads(Context& context) {
  if (context.active_threads) throw Unmodelled{"a barrier in a branch that only some threads take"};
  context.emit.append(ir::ThreadBarrier{});
}

std::span<const Rule> memory_rules() { return kMemoryRules; }

}  // namespace flowverify::triton
