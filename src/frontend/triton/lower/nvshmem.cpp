// NVSHMEM's functions, which a kernel calls by name through `tt.extern_elementwise`.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "frontend/triton/lower/access.h"
#include "frontend/triton/lower/nvshmem_call.h"
#include "frontend/triton/lower/words.h"

namespace flowverify::triton {
namespace {

// NVSHMEM's own numbers.
constexpr int64_t kNvshmemSignalSet = 9;
constexpr int64_t kNvshmemSignalAdd = 10;
constexpr std::array kNvshmemComparisons{ir::Comparison::kEqual, ir::Comparison::kNotEqual,
                                         ir::Comparison::kAbove, ir::Comparison::kAtMost,
                                         ir::Comparison::kBelow, ir::Comparison::kAtLeast};

constexpr auto kNvshmemTypes = std::to_array<std::pair<std::string_view, DType>>({
    {"int8", DType::kI8},    {"int16", DType::kI16},     {"int32", DType::kI32},  {"int64", DType::kI64},
    {"uint8", DType::kU8},   {"uint16", DType::kU16},    {"uint32", DType::kU32}, {"uint64", DType::kU64},
    {"short", DType::kI16},  {"int", DType::kI32},       {"long", DType::kI64},   {"longlong", DType::kI64},
    {"ushort", DType::kU16}, {"uint", DType::kU32},      {"ulong", DType::kU64},  {"ulonglong", DType::kU64},
    {"half", DType::kF16},   {"bfloat16", DType::kBF16}, {"float", DType::kF32},  {"double", DType::kF64},
});

// "nvshmemx_float_sum_reduce_block" is the function "sum_reduce" for f32, which a whole block calls together.
struct NvshmemName {
  enum class Caller : uint8_t { kThread, kWarp, kBlock };
  std::string_view function;
  std::optional<DType> type;
  Caller caller = Caller::kThread;
};

NvshmemName split_nvshmem_name(std::string_view symbol) {
  NvshmemName name{.function = symbol.substr(symbol.find('_') + 1)};
  if (name.function.ends_with("_warp")) name.caller = NvshmemName::Caller::kWarp;
  if (name.function.ends_with("_block")) name.caller = NvshmemName::Caller::kBlock;
  if (name.caller != NvshmemName::Caller::kThread)
    name.function = name.function.substr(0, name.function.rfind('_'));
  const std::string_view first = name.function.substr(0, name.function.find('_'));
  for (const auto& [word, type] : kNvshmemTypes) {
    if (word != first || first == name.function) continue;
    name.type = type;
    name.function.remove_prefix(first.size() + 1);
  }
  return name;
}

int64_t constant_nvshmem_operand(const NvshmemCall& call, size_t position, std::string_view noun) {
  const std::optional<int64_t> value = call.emit.exprs().constant_value(call.operands[position]);
  if (!value) throw Unmodelled{fmt::format("{} with {} that only the run decides", call.symbol, noun)};
  return *value;
}

ir::ExprId is_a_pe(const NvshmemCall& call, ir::ExprId pe) {
  using enum ir::ExprKind;
  Emitter& emit = call.emit;
  return emit.binary(kAnd, emit.binary(kLessEqual, emit.constant(0), pe),
                     emit.binary(kLess, pe, emit.constant(call.machine.ranks())));
}

ir::ExprId moved_to_pe(const NvshmemCall& call, ir::ExprId address, ir::ExprId pe) {
  using enum ir::ExprKind;
  Emitter& emit = call.emit;
  const ir::ExprId distance = emit.binary(kWrappingSub, pe, emit.constant(call.machine.rank()));
  return emit.binary(kWrappingAdd, address,
                     emit.binary(kWrappingMul, distance, emit.constant(call.machine.rank_stride())));
}

// The operands are the destination, the source, the size, and last the PE.
void nvshmem_put(const NvshmemCall& call, ir::Copy::Done done) {
  call.emit.append(ir::Copy{call.operands[1], call.on_pe(call.operands[0], call.operands.back()),
                            call.operands[2], done, call.threads});
}

void nvshmem_get(const NvshmemCall& call, ir::Copy::Done done) {
  call.emit.append(ir::Copy{call.on_pe(call.operands[1], call.operands[3]), call.operands[0],
                            call.operands[2], done, call.threads});
}

// The last four operands are the signal's address, the value, what to do with it, and the PE.
void nvshmem_signal(const NvshmemCall& call, ir::Word::Timing timing) {
  Emitter& emit = call.emit;
  const size_t first = call.operands.size() - 4;
  const int64_t action = constant_nvshmem_operand(call, first + 2, "a signal operation");
  if (action != kNvshmemSignalSet && action != kNvshmemSignalAdd) {
    emit.append(ir::Fail{
        FindingKind::kUndefined,
        fmt::format("{} is given the operation {}, but NVSHMEM_SIGNAL_SET is {} and NVSHMEM_SIGNAL_ADD is {}",
                    call.symbol, action, kNvshmemSignalSet, kNvshmemSignalAdd)});
  }
  const bool adds = action == kNvshmemSignalAdd;
  // A signal by itself orders nothing, and the first thread to send it has not waited for the others.
  const bool is_alone = timing == ir::Word::Timing::kLater;
  emit.append(
      ir::Atomic{.kind = adds ? ir::Atomic::Kind::kFetchAdd : ir::Atomic::Kind::kStore,
                 .value = emit.binary(ir::ExprKind::kWrappingMul, call.operands[first + 1],
                                      emit.constant(adds ? call.callers : 1)),
                 .ordering = {.acquires = false, .releases = !is_alone},
                 .word = ir::Word{.address = call.on_pe(call.operands[first], call.operands[first + 3]),
                                  .bytes = 8,
                                  .timing = timing,
                                  .threads = is_alone && call.threads == ir::kEveryThread ? ir::kSomeThreads
                                                                                          : call.threads}});
}

void nvshmem_put_with_signal(const NvshmemCall& call, ir::Copy::Done done) {
  nvshmem_put(call, done);
  nvshmem_signal(call, ir::Word::Timing::kAfterLastCopy);
}

// Gives the value that ended the wait.
ir::ExprId nvshmem_wait(const NvshmemCall& call, DType type) {
  using enum ir::ExprKind;
  Emitter& emit = call.emit;
  if (is_float(type)) throw Unmodelled{std::string(call.symbol)};
  const int64_t number = constant_nvshmem_operand(call, 1, "a comparison");
  if (number < 0 || number >= std::ssize(kNvshmemComparisons)) {
    emit.append(ir::Fail{
        FindingKind::kUndefined,
        fmt::format("{} is given the comparison {}, but NVSHMEM's are 0 to 5", call.symbol, number)});
    return emit.constant(0);
  }
  const ir::Comparison comparison = kNvshmemComparisons[number];
  const ir::ExprId bound =
      emit.keep(emit.binary(kSignExtend, call.operands[2], emit.constant(bits_of(type))));
  // Words are read with a sign. Flipping that bit of both sides orders them as if they had none.
  const bool flips =
      !is_signed(type) && comparison != ir::Comparison::kEqual && comparison != ir::Comparison::kNotEqual;
  const auto ordered = [&](ir::ExprId value) {
    return flips ? emit.binary(kBitXor, value, emit.constant(std::numeric_limits<int64_t>::min())) : value;
  };
  const ir::Word word{.address = emit.keep(call.operands[0]),
                      .bytes = static_cast<int32_t>(size_of(type)),
                      .threads = call.threads};
  return spin(emit, {.ordering = {.releases = false}, .word = word},
              [&](ir::ExprId seen) { return compared(emit, ordered(seen), comparison, ordered(bound)); });
}

void nvshmem_fence(const NvshmemCall& call) {
  call.emit.append(ir::Fence{});
  call.emit.append(ir::MemoryFence{.threads = call.threads});
}

// A function has one of `does`, `gives` and `typed`.
struct NvshmemFunction {
  std::string_view name;
  size_t operands = 0;
  void (*does)(const NvshmemCall& call) = nullptr;  // and its result is 0, for success
  ir::ExprId (*gives)(const NvshmemCall& call) = nullptr;
  void (*typed)(const NvshmemCall& call, DType type) = nullptr;  // its name starts with a type
};

using NvshmemRef = const NvshmemCall&;

constexpr auto kNvshmemFunctions = std::to_array<NvshmemFunction>({
    {.name = "my_pe", .gives = [](NvshmemRef call) { return call.emit.constant(call.machine.rank()); }},
    {.name = "n_pes", .gives = [](NvshmemRef call) { return call.emit.constant(call.machine.ranks()); }},
    {.name = "ptr",
     .operands = 2,
     .gives =
         [](NvshmemRef call) {
           const ir::ExprId pe = call.operands[1];
           return call.emit.select(is_a_pe(call, pe), moved_to_pe(call, call.operands[0], pe),
                                   call.emit.constant(0));
         }},
    {"putmem", 4, [](NvshmemRef call) { nvshmem_put(call, ir::Copy::Done::kReading); }},
    {"putmem_nbi", 4, [](NvshmemRef call) { nvshmem_put(call, ir::Copy::Done::kNothing); }},
    {"getmem", 4, [](NvshmemRef call) { nvshmem_get(call, ir::Copy::Done::kAll); }},
    {"getmem_nbi", 4, [](NvshmemRef call) { nvshmem_get(call, ir::Copy::Done::kNothing); }},
    {"putmem_signal", 7, [](NvshmemRef call) { nvshmem_put_with_signal(call, ir::Copy::Done::kReading); }},
    {"putmem_signal_nbi", 7,
     [](NvshmemRef call) { nvshmem_put_with_signal(call, ir::Copy::Done::kNothing); }},
    {"signal_op", 4, [](NvshmemRef call) { nvshmem_signal(call, ir::Word::Timing::kLater); }},
    {.name = "signal_wait_until",
     .operands = 3,
     .gives = [](NvshmemRef call) { return nvshmem_wait(call, DType::kU64); }},
    {.name = "wait_until",
     .operands = 3,
     .typed = [](NvshmemRef call, DType type) { nvshmem_wait(call, type); }},
    {"fence", 0, nvshmem_fence},
    {"quiet", 0, lower_nvshmem_quiet},
    {"barrier_all", 0, lower_nvshmem_barrier},
    {"barrier", 1, lower_nvshmem_barrier},
    {"sync_all", 0, lower_nvshmem_sync},
    {"team_sync", 1, lower_nvshmem_sync},
    {"alltoallmem", 4, lower_nvshmem_alltoall},
    {"broadcastmem", 5, lower_nvshmem_broadcast},
    {.name = "sum_reduce",
     .operands = 4,
     .typed = [](NvshmemRef call, DType type) { lower_nvshmem_reduce(call, type, "add"); }},
    {.name = "prod_reduce",
     .operands = 4,
     .typed = [](NvshmemRef call, DType type) { lower_nvshmem_reduce(call, type, "multiply"); }},
    {.name = "max_reduce",
     .operands = 4,
     .typed = [](NvshmemRef call, DType type) { lower_nvshmem_reduce(call, type, "maximum"); }},
    {.name = "min_reduce",
     .operands = 4,
     .typed = [](NvshmemRef call, DType type) { lower_nvshmem_reduce(call, type, "minimum"); }},
});

int64_t count_nvshmem_callers(const Context& context, NvshmemName::Caller caller, std::string_view symbol) {
  const Launch& launch = context.launch;
  const int64_t group = caller == NvshmemName::Caller::kThread ? 1
                        : caller == NvshmemName::Caller::kWarp ? launch.threads_in_warp
                                                               : launch.threads;
  if (!context.active_threads) return launch.threads / group;
  if (context.own_thread && group == 1) return 1;
  std::set<int64_t> groups;
  for (const int32_t thread : *context.active_threads) groups.insert(thread / group);
  if (std::ssize(groups) * group != std::ssize(*context.active_threads))
    throw Unmodelled{fmt::format("{} in only some of the threads that must call it together", symbol)};
  return std::ssize(groups);
}

std::vector<ir::ExprId> nvshmem_operands(const Context& context, const mlir::Operation& operation,
                                         std::string_view symbol) {
  std::vector<ir::ExprId> operands;
  for (const Value& value : context.operands(operation)) {
    if (value.scalar == ir::kNone || value.tensor || value.differs_by_thread || !value.type.shape.empty() ||
        context.region_lanes)
      throw Unmodelled{fmt::format("{} with an operand that is not one integer for all threads", symbol)};
    operands.push_back(value.scalar);
  }
  return operands;
}

}  // namespace

ir::ExprId NvshmemCall::on_pe(ir::ExprId address, ir::ExprId pe) const {
  emit.require(is_a_pe(*this, pe), FindingKind::kOutOfBounds,
               fmt::format("{} is given a PE that is not from 0 to {}", symbol, machine.ranks() - 1));
  return moved_to_pe(*this, address, pe);
}

bool lower_nvshmem_call(Context& context, const mlir::Operation& operation) {
  const mlir::Attribute* attribute = operation.attribute("symbol");
  const std::string_view symbol = attribute == nullptr ? std::string_view() : attribute->text;
  if (!symbol.starts_with("nvshmem_") && !symbol.starts_with("nvshmemx_")) return false;
  const NvshmemName name = split_nvshmem_name(symbol);
  const auto* const function = std::ranges::find(kNvshmemFunctions, name.function, &NvshmemFunction::name);
  if (function == kNvshmemFunctions.end() || name.type.has_value() != (function->typed != nullptr) ||
      operation.operands.size() != function->operands)
    throw Unmodelled{fmt::format("the NVSHMEM function {}", symbol)};

  Emitter& emit = context.emit;
  const NvshmemCall call{.emit = emit,
                         .machine = *context.launch.machine,
                         .symbol = symbol,
                         .operands = nvshmem_operands(context, operation, symbol),
                         .callers = count_nvshmem_callers(context, name.caller, symbol),
                         .threads = running_threads(context)};
  const bool threads_meet = name.caller == NvshmemName::Caller::kBlock;
  if (threads_meet) emit.append(ir::ThreadBarrier{});
  if (function->does != nullptr) function->does(call);
  if (name.type) function->typed(call, *name.type);
  const ir::ExprId result = function->gives != nullptr ? function->gives(call) : emit.constant(0);
  if (threads_meet) emit.append(ir::ThreadBarrier{});

  const mlir::Type& type = context.result_type(operation);
  const bool is_address = type.kind == mlir::Type::Kind::kPointer;
  if (!is_address && (type.kind != mlir::Type::Kind::kNumber || !is_integer(type.element)))
    throw Unmodelled{fmt::format("{} with a result that is no integer", symbol)};
  const int bits = is_address ? 64 : bits_of(type.element);
  context.define(operation,
                 uniform_value(type, emit.binary(ir::ExprKind::kSignExtend, result, emit.constant(bits))));
  return true;
}

}  // namespace flowverify::triton
