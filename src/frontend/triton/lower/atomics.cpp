// Triton's own atomics. One that signals or whose result is used acts on a word, lane by lane. One that only
// accumulates is a store that combines, so a tile of them costs no more than a tile of plain stores.

#include "frontend/triton/lower/access.h"
#include "frontend/triton/lower/machine.h"
#include "frontend/triton/lower/words.h"

namespace flowverify::triton {
namespace {

// Triton's numbers for its enums.
enum class Semantics : uint8_t { kRelaxed = 1, kAcquire, kRelease, kAcquireRelease };
enum class AtomicScope : uint8_t { kGpu = 1, kProgram, kSystem };
enum class UpdateKind : uint8_t {
  kAnd = 1,
  kOr,
  kXor,
  kAdd,
  kFloatAdd,
  kMax,
  kMin,
  kUnsignedMax,
  kUnsignedMin,
  kExchange
};

template <class Enum>
Enum enum_attribute(const mlir::Operation& operation, std::string_view key, Enum last) {
  const int64_t number = operation.number(key).value_or(0);
  if (number < 1 || number > static_cast<int64_t>(last))
    throw Unmodelled{"this " + std::string(key) + " of " + operation.name};
  return static_cast<Enum>(number);
}

// What one lane is given. Each is kNone if the operation has none.
struct AtomicLane {
  ir::Atomic atomic;  // with its word and ordering
  ir::ExprId value = ir::kNone;
  ir::ExprId expected = ir::kNone;
};

class AtomicLowering {
 public:
  AtomicLowering(Context& context, const mlir::Operation& operation)
      : context_(context),
        emit_(context.emit),
        operation_(operation),
        pointer_(context.operand(operation, 0)),
        semantics_(enum_attribute(operation, "sem", Semantics::kAcquireRelease)),
        scope_(enum_attribute(operation, "scope", AtomicScope::kSystem)) {
    if (pointer_.type.kind != mlir::Type::Kind::kPointer ||
        lane_shape(context, context.operands(operation)) != shape())
      throw Unmodelled{operation.name + " on a scalar that differs by thread"};
    require_all_lanes(context, shape());
  }

  const Dims& shape() const { return pointer_.type.shape; }
  bool result_is_used() const {
    return !operation_.results.empty() && context_.kernel.is_used[operation_.results.front()];
  }
  // Triton's default both acquires and releases, so only a release by itself shows an intent to signal.
  bool only_releases() const { return semantics_ == Semantics::kRelease; }
  bool has_system_scope() const { return scope_ == AtomicScope::kSystem; }
  const Value* operand_if_given(size_t position) const {
    return position < operation_.operands.size() ? &context_.operand(operation_, position) : nullptr;
  }

  // `use` adds the statements of one lane, and gives its result.
  void on_words(const Value* value, const Value* expected, const Value* mask,
                const std::function<ir::ExprId(const AtomicLane&)>& use) {
    const auto reader_of = [&](const Value* operand) {
      return operand == nullptr ? std::nullopt
                                : std::optional<LaneReader>(std::in_place, emit_, *operand, shape());
    };
    const std::array readers{reader_of(&pointer_), reader_of(value), reader_of(expected), reader_of(mask)};
    std::optional<LaneWriter> result;
    if (result_is_used()) result.emplace(emit_, context_.result_type(operation_), shape());
    meet_before();
    for_each_lane(emit_, shape().product(), [&](ir::ExprId lane) {
      const auto of = [&](size_t operand) {
        return readers[operand] ? readers[operand]->at(emit_, lane) : ir::kNone;
      };
      const auto run = [&] {
        const ir::ExprId seen = use({atomic_at(of(0)), of(1), of(2)});
        if (result) result->set(emit_, lane, seen);
      };
      if (mask == nullptr || emit_.exprs().constant_value(of(3)) == 1) return run();
      // The mask of a single atomic is how an author guards a signal.
      const auto role = shape().product() == 1 ? ir::If::Role::kBranch : ir::If::Role::kMadeUp;
      emit_.append(ir::If{.condition = of(3), .then = emit_.builder.collect(run), .role = role});
    });
    meet_after();
    if (result) context_.define(operation_, result->finish(context_));
  }

  void on_data(ir::Operand value, ir::Store::Combine combine, const Value* mask) {
    if (scope_ == AtomicScope::kProgram) throw Unmodelled{"an atomic update of a tensor at cta scope"};
    meet_before();
    ir::Pointers pointers = pointers_to(emit_, pointer_, mask, shape());
    pointers.threads = storing_threads(context_, shape());
    emit_.append(ir::Store{std::move(pointers), std::move(value), combine, scope_ == AtomicScope::kSystem});
    meet_after();
  }

  // Adds the atomic, and gives what it read if that is used.
  ir::ExprId run(ir::Atomic atomic) const {
    if (result_is_used()) return read_word(emit_, std::move(atomic));
    emit_.append(std::move(atomic));
    return ir::kNone;
  }

  void all_threads_wait() { waits_ = true; }

 private:
  bool acquires() const {
    return semantics_ == Semantics::kAcquire || semantics_ == Semantics::kAcquireRelease;
  }
  bool releases() const {
    return semantics_ == Semantics::kRelease || semantics_ == Semantics::kAcquireRelease;
  }

  ir::Atomic atomic_at(ir::ExprId address) const {
    const bool leaves_program = scope_ != AtomicScope::kProgram;
    return {.ordering = {acquires() && leaves_program, releases() && leaves_program,
                         scope_ == AtomicScope::kSystem},
            .word = ir::Word{
                .address = address,
                .bytes = static_cast<int32_t>(size_of(pointer_.type.element)),
                .sharing = leaves_program ? ir::Word::Sharing::kAtomics : ir::Word::Sharing::kNothing,
                .threads = thread_of_lanes(shape().product())}};
  }

  void meet_before() {
    if (releases() && context_.launch.machine->barrier_before_release()) add_barrier();
  }

  // The one thread that has read a word hands it to the others through shared memory, which takes a barrier.
  void meet_after() {
    const bool hands_on = result_is_used() && shape().product() < context_.launch.threads;
    if (waits_ || hands_on || (acquires() && context_.launch.machine->barrier_after_acquire())) add_barrier();
  }

  // The compiler puts it beside the atomic even in a branch, where the other threads never come to it.
  void add_barrier() {
    if (context_.active_threads)
      throw Unmodelled{operation_.name +
                       ", which Triton gives a barrier, in a branch that only some threads take"};
    meet_threads(context_);
  }

  Context& context_;
  Emitter& emit_;
  const mlir::Operation& operation_;
  const Value& pointer_;
  Semantics semantics_;
  AtomicScope scope_;
  bool waits_ = false;
};

struct UpdateRule {
  ir::Store::Combine combine;
  std::string_view operation;  // of the IR's table
  bool is_unsigned = false;
};

// By UpdateKind, without the exchange.
constexpr std::array<UpdateRule, 9> kUpdateRules{{
    {ir::Store::Combine::kAnd, "bitwise_and"},
    {ir::Store::Combine::kOr, "bitwise_or"},
    {ir::Store::Combine::kXor, "bitwise_xor"},
    {ir::Store::Combine::kAdd, "add"},
    {ir::Store::Combine::kAdd, "add"},
    {ir::Store::Combine::kMaximum, "maximum"},
    {ir::Store::Combine::kMinimum, "minimum"},
    {ir::Store::Combine::kMaximum, "maximum", true},
    {ir::Store::Combine::kMinimum, "minimum", true},
}};

// Counters know only how to add and to replace. Any other update is tried by compare-exchange until it holds.
ir::ExprId update_by_swapping(Emitter& emit, const AtomicLane& lane, const UpdateRule& rule, DType type) {
  const DType bits = signed_type_of_size(size_of(type));
  const ir::ScalarId guess = emit.builder.new_scalar("");
  emit.append(ir::Assign{guess, emit.constant(0)});
  ir::Block body = emit.builder.collect([&] {
    const auto typed = [&](ir::ExprId number) { return reinterpreted(emit, ir::Number{bits, number}, type); };
    const ir::Region updated =
        emit.compute(rule.operation, {typed(emit.read(guess)), typed(lane.value)}, type);
    ir::Atomic swap = lane.atomic;
    swap.kind = ir::Atomic::Kind::kCompareExchange;
    swap.expected = emit.read(guess);
    swap.value = emit.keep(emit.element_of(std::get<ir::Region>(reinterpreted(emit, updated, bits)).buffer));
    const ir::ExprId seen = read_word(emit, std::move(swap));
    emit.append(ir::If{.condition = emit.binary(ir::ExprKind::kEqual, seen, emit.read(guess)),
                       .then = emit.builder.collect([&] { emit.append(ir::Jump{ir::Jump::Kind::kBreak}); })});
    emit.append(ir::Assign{guess, seen});
  });
  emit.append(ir::While{emit.constant(1), std::move(body)});
  return emit.read(guess);
}

ir::Atomic with_operands(const AtomicLane& lane, ir::Atomic::Kind kind) {
  ir::Atomic atomic = lane.atomic;
  atomic.kind = kind;
  atomic.value = lane.value;
  atomic.expected = lane.expected;
  return atomic;
}

}  // namespace

void lower_atomic_update(Context& context, const mlir::Operation& operation) {
  AtomicLowering lowering(context, operation);
  const Value& value = context.operand(operation, 1);
  const Value* mask = lowering.operand_if_given(2);
  const UpdateKind kind = enum_attribute(operation, "atomic_rmw_op", UpdateKind::kExchange);
  const auto directly = [&](ir::Atomic::Kind as) {
    lowering.on_words(&value, nullptr, mask,
                      [&](const AtomicLane& lane) { return lowering.run(with_operands(lane, as)); });
  };
  if (kind == UpdateKind::kExchange) return directly(ir::Atomic::Kind::kExchange);

  const UpdateRule& rule = kUpdateRules[static_cast<size_t>(kind) - 1];
  const DType type =
      rule.is_unsigned ? unsigned_type_of_size(size_of(value.type.element)) : stored_type(value.type);
  const bool looks_like_flags = lowering.shape().product() <= kMostSignalLanes &&
                                (kind == UpdateKind::kAdd || lowering.has_system_scope());
  const bool may_signal = kind != UpdateKind::kFloatAdd && (lowering.only_releases() || looks_like_flags);
  if (!lowering.result_is_used() && !may_signal)
    return lowering.on_data(reinterpreted(context.emit, operand_of(context.emit, value), type), rule.combine,
                            mask);
  if (kind == UpdateKind::kAdd) return directly(ir::Atomic::Kind::kFetchAdd);
  lowering.on_words(&value, nullptr, mask, [&](const AtomicLane& lane) {
    return update_by_swapping(context.emit, lane, rule, type);
  });
}

void lower_atomic_swap(Context& context, const mlir::Operation& operation) {
  AtomicLowering lowering(context, operation);
  lowering.on_words(&context.operand(operation, 2), &context.operand(operation, 1), nullptr,
                    [&](const AtomicLane& lane) {
                      return lowering.run(with_operands(lane, ir::Atomic::Kind::kCompareExchange));
                    });
}

void lower_atomic_load(Context& context, const mlir::Operation& operation) {
  AtomicLowering lowering(context, operation);
  lowering.on_words(nullptr, nullptr, lowering.operand_if_given(1),
                    [&](const AtomicLane& lane) { return lowering.run(lane.atomic); });
}

void lower_atomic_store(Context& context, const mlir::Operation& operation) {
  AtomicLowering lowering(context, operation);
  lowering.on_words(
      &context.operand(operation, 1), nullptr, lowering.operand_if_given(2),
      [&](const AtomicLane& lane) { return lowering.run(with_operands(lane, ir::Atomic::Kind::kStore)); });
}

void lower_atomic_poll(Context& context, const mlir::Operation& operation) {
  if (operation.operands.size() > 2) throw Unmodelled{"tl.atomic_poll with a time-out"};
  Emitter& emit = context.emit;
  AtomicLowering lowering(context, operation);
  lowering.all_threads_wait();
  lowering.on_words(nullptr, &context.operand(operation, 1), nullptr, [&](const AtomicLane& lane) {
    const ir::ExprId expected = emit.keep(lane.expected);
    spin(emit, lane.atomic,
         [&](ir::ExprId seen) { return emit.binary(ir::ExprKind::kEqual, seen, expected); });
    return emit.constant(1);
  });
}

}  // namespace flowverify::triton
