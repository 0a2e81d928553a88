#include "frontend/triton/lower/own_threads.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "frontend/triton/lower/access.h"
#include "frontend/triton/lower/rules.h"
#include "frontend/triton/lower/words.h"
#include "frontend/triton/prepare/operations.h"

namespace flowverify::triton {
namespace {

using ValueIds = std::span<const mlir::ValueId>;

// Whether the test holds for the operation or for any in its regions.
bool holds_anywhere_in(const mlir::Operation& operation,
                       const std::function<bool(const mlir::Operation&)>& test) {
  bool found = test(operation);
  for (const mlir::Region& region : operation.regions)
    preparing::for_each_operation(region,
                                  [&](const mlir::Operation& inner) { found = found || test(inner); });
  return found;
}

std::string_view attribute_text(const mlir::Operation& operation, std::string_view key) {
  const mlir::Attribute* attribute = operation.attribute(key);
  return attribute == nullptr ? std::string_view() : attribute->text;
}

bool ptx_text_has(const mlir::Operation& operation, std::string_view text) {
  return attribute_text(operation, "asm_string").find(text) != std::string_view::npos;
}

bool is_call_of_nvshmem(const mlir::Operation& operation) {
  return attribute_text(operation, "symbol").starts_with("nvshmem");
}

bool reaches_memory_by_thread(const mlir::Operation& operation) {
  return operation.name == "tt.load" || ptx_text_has(operation, "[") || is_call_of_nvshmem(operation);
}

// Which values of one operation and of its regions may differ by thread. It errs only in which way of
// lowering is chosen, and each way refuses what it cannot model.
class ThreadDependence {
 public:
  ThreadDependence(const Context& context, const mlir::Operation& operation) {
    preparing::for_each_use(operation, [&](mlir::ValueId id) {
      const Value* value = context.value_in_scope(id);
      if (value != nullptr && value->differs_by_thread) differing_.insert(id);
    });
    for (size_t known = SIZE_MAX; std::exchange(known, differing_.size()) != differing_.size();) {
      spread(operation);
      for (const mlir::Region& region : operation.regions)
        preparing::for_each_operation(region, [&](const mlir::Operation& inner) { spread(inner); });
    }
  }

  bool has_own_operands(const mlir::Operation& operation) const {
    return any_differs(operation.operands) || ptx_text_has(operation, "%tid.x");
  }

  // Whether it is a loop that threads may go round unequally often.
  bool is_uneven_loop(const mlir::Operation& operation) const {
    if (operation.name == "scf.for") return any_differs(ValueIds(operation.operands).first(kLoopLimits));
    return operation.name == "scf.while" && any_differs(handed_on(operation, 0).first(1));
  }

 private:
  static constexpr size_t kLoopLimits = 3;  // the begin, the end and the step

  static ValueIds handed_on(const mlir::Operation& operation, size_t region) {
    if (operation.regions[region].empty()) return {};
    return preparing::block_of(operation, region).operations.back().operands;
  }

  bool any_differs(ValueIds values) const {
    return std::ranges::any_of(values, [&](mlir::ValueId id) { return differing_.contains(id); });
  }

  void pass(ValueIds from, ValueIds to) {
    for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
      if (differing_.contains(from[i])) differing_.insert(to[i]);
    }
  }

  void spread(const mlir::Operation& operation) {
    const auto arguments = [&](size_t region) {
      return ValueIds(preparing::block_of(operation, region).arguments);
    };
    bool all_results_differ = is_uneven_loop(operation);
    if (operation.name == "scf.for") {
      if (all_results_differ) differing_.insert(arguments(0).front());
      pass(ValueIds(operation.operands).subspan(kLoopLimits), arguments(0).subspan(1));
      pass(handed_on(operation, 0), arguments(0).subspan(1));
      pass(arguments(0).subspan(1), operation.results);
    } else if (operation.name == "scf.while") {
      pass(operation.operands, arguments(0));
      pass(handed_on(operation, 1), arguments(0));
      pass(handed_on(operation, 0).subspan(1), arguments(1));
      pass(arguments(1), operation.results);
    } else if (operation.name == "scf.if") {
      all_results_differ = any_differs(operation.operands);
      for (size_t side = 0; side < operation.regions.size(); ++side)
        pass(handed_on(operation, side), operation.results);
    } else {
      all_results_differ =
          holds_anywhere_in(operation, [&](const mlir::Operation& each) { return has_own_operands(each); });
    }
    if (all_results_differ) differing_.insert(operation.results.begin(), operation.results.end());
  }

  std::set<mlir::ValueId> differing_;
};

// A tensor is spread over the threads, so no thread has one to itself.
bool uses_more_than_scalars(const Kernel& kernel, const mlir::Operation& operation) {
  const auto is_no_scalar = [&](mlir::ValueId id) {
    const mlir::Type& type = kernel.types.at(id);
    return !type.shape.empty() ||
           (type.kind != mlir::Type::Kind::kNumber && type.kind != mlir::Type::Kind::kPointer);
  };
  return std::ranges::any_of(operation.operands, is_no_scalar) ||
         std::ranges::any_of(operation.results, is_no_scalar);
}

// Triton leaves these to thread 0, whichever threads come to them.
bool is_left_to_first_thread(const mlir::Operation& operation) {
  return operation.name == "tt.store" || operation.name.starts_with("tt.atomic_");
}

// NVSHMEM's transfers, fences and collectives are modelled only as the work of a whole program.
bool is_nvshmem_of_program(const mlir::Operation& operation) {
  constexpr std::array<std::string_view, 5> kOfOneThread{"_wait_until", "_signal_op", "_my_pe", "_n_pes",
                                                         "_ptr"};
  const std::string_view symbol = attribute_text(operation, "symbol");
  return is_call_of_nvshmem(operation) &&
         std::ranges::none_of(kOfOneThread, [&](std::string_view name) { return symbol.ends_with(name); });
}

bool needs_own_threads(const Context& context, const mlir::Operation& operation) {
  const ThreadDependence dependence(context, operation);
  const auto goes_own_way = [&](const mlir::Operation& each) {
    return dependence.is_uneven_loop(each) ||
           (reaches_memory_by_thread(each) && dependence.has_own_operands(each));
  };
  if (operation.name != "scf.if") {
    // While all threads run it, a load or a text of PTX costs less as one operation on a lane for each.
    return goes_own_way(operation) &&
           (!operation.regions.empty() || context.active_threads || is_call_of_nvshmem(operation));
  }
  const Value& condition = context.operand(operation, 0);
  if (!condition.differs_by_thread) return false;
  // Results would make an agent of every thread. The operations of each side can still get their own.
  return condition.of_threads.empty() ||
         (operation.results.empty() && holds_anywhere_in(operation, goes_own_way));
}

std::optional<int64_t> known_in_thread(Emitter& emit, const Value& value, int64_t thread) {
  return value.of_threads.empty() ? constant_of(emit, value) : value.of_threads.at(thread);
}

// The running threads, without those that are known to skip all of the operation.
std::vector<int32_t> threads_with_work(Context& context, const mlir::Operation& operation) {
  std::vector<int32_t> threads(context.launch.threads);
  std::iota(threads.begin(), threads.end(), 0);
  if (context.active_threads) threads = *context.active_threads;
  if (!operation.results.empty()) return threads;
  std::erase_if(threads, [&](int32_t thread) {
    const auto known = [&](size_t position) {
      return known_in_thread(context.emit, context.operand(operation, position), thread);
    };
    if (operation.name == "scf.for" && operation.attribute("unsignedCmp") == nullptr) {
      const std::optional<int64_t> begin = known(0);
      const std::optional<int64_t> end = known(1);
      return begin && end && *begin >= *end;
    }
    const std::optional<int64_t> condition = operation.name == "scf.if" ? known(0) : std::nullopt;
    if (!condition) return false;
    const mlir::Region& side = operation.regions[*condition != 0 ? 0 : 1];
    return side.empty() || side.front().operations.size() == 1;
  });
  return threads;
}

// Whether `thread` is one of these, which are in rising order.
ir::ExprId is_among_threads(Emitter& emit, ir::ExprId thread, std::span<const int32_t> threads) {
  using enum ir::ExprKind;
  if (threads.back() - threads.front() + 1 == std::ssize(threads)) {
    return emit.binary(kAnd, emit.binary(kLessEqual, emit.constant(threads.front()), thread),
                       emit.binary(kLessEqual, thread, emit.constant(threads.back())));
  }
  const ir::ExprId in_first_half = is_among_threads(emit, thread, threads.first(threads.size() / 2));
  return emit.binary(kOr, in_first_half, is_among_threads(emit, thread, threads.subspan(threads.size() / 2)));
}

void for_each_of_threads(Emitter& emit, std::span<const int32_t> threads,
                         const std::function<void(ir::ExprId thread)>& body) {
  const int64_t count = threads.back() - threads.front() + 1;
  const auto run = [&](ir::ExprId thread) {
    if (count == std::ssize(threads)) return body(thread);
    emit.append(ir::If{.condition = is_among_threads(emit, thread, threads),
                       .then = emit.builder.collect([&] { body(thread); })});
  };
  for_each_lane(emit, count, run, threads.front());
}

// A value that differs by thread, in a form from which each thread can take its own.
class ThreadShares {
 public:
  ThreadShares(Emitter& emit, const Value& value, const Dims& shape)
      : value_(value), lanes_(full_tensor(emit, value, shape)) {
    if (value.unwrapped) ideal_lanes_ = full_tensor(emit, *value.unwrapped, shape);
  }

  Value of(Emitter& emit, ir::ExprId thread) const {
    Value own = lane_of(emit, value_.type, lanes_, thread);
    const std::optional<int64_t> index = emit.exprs().constant_value(thread);
    if (index && !value_.of_threads.empty()) own.scalar = emit.constant(value_.of_threads.at(*index));
    // A spin should read no tensor, so this is read here unless it may be never-written data.
    if (holds_pointers(value_) || !value_.of_threads.empty()) own.scalar = emit.keep(own.scalar);
    own.bounds = value_.bounds;
    if (ideal_lanes_)
      own.unwrapped = std::make_shared<Value>(lane_of(emit, number_type(DType::kI64), *ideal_lanes_, thread));
    return own;
  }

 private:
  static Value lane_of(Emitter& emit, const mlir::Type& type, ir::Region lanes, ir::ExprId thread) {
    lanes.axes = {{.offset = thread}};
    return tensor_value(emit, type, emit.compute("copy", {lanes}, stored_type(type), Dims()), {});
  }

  Value value_;
  ir::Region lanes_;
  std::optional<ir::Region> ideal_lanes_;
};

void lower_for_each_thread(Context& context, const mlir::Operation& operation, const Rule& rule,
                           const std::vector<int32_t>& threads) {
  Emitter& emit = context.emit;
  const Dims shape{context.launch.threads};
  std::map<mlir::ValueId, ThreadShares> shares;
  preparing::for_each_use(operation, [&](mlir::ValueId id) {
    const Value* value = context.value_in_scope(id);
    if (value != nullptr && value->differs_by_thread) shares.try_emplace(id, emit, *value, shape);
  });
  std::map<size_t, ir::Region> results;  // by position
  for (size_t i = 0; i < operation.results.size(); ++i) {
    if (!context.kernel.is_used[operation.results[i]]) continue;
    const DType type = stored_type(context.result_type(operation, i));
    results[i] = emit.compute("copy", {ir::Number{type}}, type, shape);
  }
  for_each_of_threads(emit, threads, [&](ir::ExprId thread) {
    std::map<mlir::ValueId, Value> own;
    for (const auto& [id, share] : shares) own.emplace(id, share.of(emit, thread));
    context.as_one_thread(threads, thread, std::move(own), [&] {
      rule.lower(context, operation);
      for (const auto& [position, lanes] : results) {
        const Value* result = context.value_in_scope(operation.results[position]);
        expect_that(result != nullptr, "it does not give all its results");
        emit.append(ir::Compute{.operation = *ir::operation_named("copy"),
                                .inputs = {operand_of(emit, *result)},
                                .outputs = {{.buffer = lanes.buffer, .axes = {{.offset = thread}}}}});
      }
    });
  });
  for (const auto& [position, lanes] : results)
    context.define(operation, result_from(context, context.result_type(operation, position), lanes, shape),
                   position);
}

}  // namespace

bool lower_in_own_threads(Context& context, const mlir::Operation& operation, const Rule& rule) {
  const bool may_need_them = operation.name == "scf.if" || operation.name == "scf.for" ||
                             operation.name == "scf.while" || reaches_memory_by_thread(operation);
  if (!may_need_them || context.own_thread || context.region_lanes) return false;
  const auto needs_all_threads = [&](const mlir::Operation& each) {
    return uses_more_than_scalars(context.kernel, each) || is_nvshmem_of_program(each);
  };
  if (holds_anywhere_in(operation, needs_all_threads) || !needs_own_threads(context, operation)) return false;
  const std::vector<int32_t> threads = threads_with_work(context, operation);
  if (threads.empty()) return true;
  if (threads.back() != 0 && holds_anywhere_in(operation, is_left_to_first_thread)) return false;
  lower_for_each_thread(context, operation, rule, threads);
  return true;
}

}  // namespace flowverify::triton
