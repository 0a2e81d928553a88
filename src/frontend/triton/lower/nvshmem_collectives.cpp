// NVSHMEM's barriers and collectives. Each orders only what its result needs, so a kernel that relies on more
// is reported.

#include <fmt/core.h>

#include "frontend/triton/lower/host_counters.h"
#include "frontend/triton/lower/nvshmem_call.h"
#include "frontend/triton/lower/words.h"

namespace flowverify::triton {
namespace {

void require_world_team(const NvshmemCall& call) {
  constexpr int64_t kWorldTeam = 0;
  if (!call.operands.empty() && call.emit.exprs().constant_value(call.operands[0]) != kWorldTeam)
    throw Unmodelled{fmt::format("{} on another team than NVSHMEM_TEAM_WORLD", call.symbol)};
}

// How often this rank has come here, with this time. A kernel's loops and branches leave that to the run.
ir::ExprId count_nvshmem_visit(const NvshmemCall& call, const ir::Region& counter) {
  Emitter& emit = call.emit;
  const ir::ExprId before = read_word(emit, {.kind = ir::Atomic::Kind::kFetchAdd,
                                             .counter = counter,
                                             .peer = emit.constant(call.machine.rank()),
                                             .value = emit.constant(1),
                                             .ordering = {.acquires = false, .releases = false}});
  return emit.binary(ir::ExprKind::kAdd, before, emit.constant(1));
}

// Each sender has a counter of its own, so one that is a barrier ahead cannot stand in for another.
void meet_all_pes(const NvshmemCall& call) {
  Emitter& emit = call.emit;
  HostCounters& counters = call.machine.counters();
  const int32_t ranks = call.machine.ranks();
  const ir::ExprId visits =
      count_nvshmem_visit(call, counters.at("nvshmem_barriers_begun", emit.constant(0), 1));
  emit.append(
      ir::Signal{.counters = counters.at("nvshmem_barrier", emit.constant(call.machine.rank()), ranks),
                 .value = emit.constant(1)});
  emit.append(ir::Wait{.counters = counters.first("nvshmem_barrier", ranks), .value = visits});
}

void for_each_pe(const NvshmemCall& call, int64_t first, const std::function<void(ir::ExprId pe)>& body) {
  Emitter& emit = call.emit;
  const ir::ScalarId pe = emit.builder.new_scalar("pe");
  ir::Block block = emit.builder.collect([&] { body(emit.read(pe)); });
  emit.append(ir::For{.index = pe,
                      .begin = emit.constant(first),
                      .end = emit.constant(call.machine.ranks()),
                      .step = emit.constant(1),
                      .body = std::move(block)});
}

ir::ExprId address_of_part(Emitter& emit, ir::ExprId start, ir::ExprId part, ir::ExprId bytes) {
  return emit.binary(ir::ExprKind::kAdd, start, emit.binary(ir::ExprKind::kMul, part, bytes));
}

}  // namespace

void lower_nvshmem_quiet(const NvshmemCall& call) {
  call.emit.append(ir::Quiet{});
  call.emit.append(ir::MemoryFence{.threads = call.threads});
}

void lower_nvshmem_sync(const NvshmemCall& call) {
  require_world_team(call);
  meet_all_pes(call);
}

void lower_nvshmem_barrier(const NvshmemCall& call) {
  lower_nvshmem_quiet(call);
  lower_nvshmem_sync(call);
}

void lower_nvshmem_alltoall(const NvshmemCall& call) {
  Emitter& emit = call.emit;
  const ir::ExprId bytes = call.operands[3];
  const ir::ExprId to = address_of_part(emit, call.operands[1], emit.constant(call.machine.rank()), bytes);
  for_each_pe(call, 0, [&](ir::ExprId pe) {
    emit.append(ir::Copy{address_of_part(emit, call.operands[2], pe, bytes), call.on_pe(to, pe), bytes});
  });
  lower_nvshmem_sync(call);
}

// The root waits for nobody, and the others only for the root.
void lower_nvshmem_broadcast(const NvshmemCall& call) {
  require_world_team(call);
  Emitter& emit = call.emit;
  HostCounters& counters = call.machine.counters();
  const ir::ExprId root = call.operands[4];
  const ir::Region arrived = counters.at("nvshmem_broadcast", root, call.machine.ranks());
  const ir::ExprId visits =
      count_nvshmem_visit(call, counters.at("nvshmem_broadcasts_begun", root, call.machine.ranks()));
  ir::Block sending = emit.builder.collect([&] {
    for_each_pe(call, 0, [&](ir::ExprId pe) {
      emit.append(ir::Copy{call.operands[2], call.on_pe(call.operands[1], pe), call.operands[3]});
    });
    emit.append(ir::Signal{.counters = arrived, .value = emit.constant(1)});
  });
  emit.append(ir::If{.condition = emit.binary(ir::ExprKind::kEqual, root, emit.constant(call.machine.rank())),
                     .then = std::move(sending)});
  emit.append(ir::Wait{.counters = arrived, .value = visits});
}

// The second meeting frees the sources, and comes before the store since that may be to the source.
void lower_nvshmem_reduce(const NvshmemCall& call, DType type, std::string_view fold) {
  Emitter& emit = call.emit;
  const auto elements_at = [&](ir::ExprId address) {
    return ir::Pointers{address, {call.operands[3]}, {emit.constant(static_cast<int64_t>(size_of(type)))}};
  };
  const auto source_of = [&](ir::ExprId pe) {
    ir::Pointers from = elements_at(call.on_pe(call.operands[2], pe));
    ir::Region values = emit.new_tensor(type);
    emit.append(ir::Load{.from = std::move(from), .output = values});
    return values;
  };
  lower_nvshmem_sync(call);
  const ir::Region total = source_of(emit.constant(0));
  const ir::OperationId operation = ir::operation_named(fold).value();
  for_each_pe(call, 1, [&](ir::ExprId pe) {
    emit.append(
        ir::Compute{operation, {total, source_of(pe)}, {total}, ir::attributes_of(ir::operation(operation))});
  });
  meet_all_pes(call);
  emit.append(ir::Store{.to = elements_at(call.operands[1]), .value = total});
}

}  // namespace flowverify::triton
