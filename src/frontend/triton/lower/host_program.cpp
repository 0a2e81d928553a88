#include "frontend/triton/lower/host_program.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "frontend/triton/lower/host_counters.h"
#include "frontend/triton/lower/host_steps.h"
#include "frontend/triton/lower/unused.h"

namespace flowverify::triton {
namespace {

void start_program(Emitter& emit, const RecordedStage& stage) {
  const Manifest& manifest = stage.manifest;
  ir::Program& program = emit.builder.program;
  program.name = manifest.name;
  program.ranks = manifest.ranks;
  program.language = {
      .barrier = "barrier of the ranks", .thread_barrier = "`tl.debug_barrier()`", .has_sync = false};
  std::vector<int32_t> world(manifest.ranks);
  std::iota(world.begin(), world.end(), 0);
  program.groups = {{"world", {std::move(world)}}};
  emit.builder.file_number(kManifestFile);  // for what stands on no line of Python
  for (const auto& [location, source] : manifest.sources)
    emit.sources[location] = {source.name, source.is_library};

  const frontend::Types types = frontend::common_types(stage.arguments);
  for (size_t i = 0; i < types.size(); ++i) {
    const Manifest::Argument& argument = manifest.arguments[i];
    program.arguments.push_back(
        {.name = argument.name,
         .buffer = emit.builder.new_buffer({.name = argument.name, .type = types[i].type}),
         .role = argument.is_output ? ir::Argument::Role::kOut : ir::Argument::Role::kIn,
         .shape = {types[i].shape.begin(), types[i].shape.end()}});
  }
}

ir::BufferId declare_allocation(Emitter& emit, const Manifest::Allocation& allocation) {
  const auto element_bytes = static_cast<int32_t>(size_of(allocation.tensor.type));
  Dims shape = allocation.tensor.shape.empty() ? Dims{1} : allocation.tensor.shape;
  shape[shape.size() - 1] *= element_bytes;
  const ir::BufferId buffer = emit.builder.new_buffer({.name = allocation.name,
                                                       .kind = ir::Buffer::Kind::kWindow,
                                                       .type = DType::kU8,
                                                       .element_bytes = element_bytes});
  emit.append(ir::Declare{buffer, emit.constants(shape), allocation.zeroed ? ir::kZeroFill : ir::Fill()});
  return buffer;
}

// The ranks' allocations that are alike become one window, so that a fault on all ranks is one finding.
void declare_address_space(Emitter& emit, const Manifest& manifest) {
  struct Alike {
    std::vector<ir::BufferId> windows;
    std::map<int32_t, size_t> taken;  // by rank
  };
  std::map<std::tuple<std::string_view, DType, std::vector<int64_t>, bool>, Alike> kinds;
  for (const Manifest::Allocation& allocation : manifest.allocations) {
    const Dims& shape = allocation.tensor.shape;
    Alike& alike =
        kinds[{allocation.name, allocation.tensor.type, {shape.begin(), shape.end()}, allocation.zeroed}];
    const size_t ordinal = alike.taken[allocation.rank]++;
    if (ordinal == alike.windows.size()) alike.windows.push_back(declare_allocation(emit, allocation));
    emit.builder.program.address_space.allocations.push_back(
        {allocation.address, alike.windows[ordinal], allocation.rank});
  }
  emit.builder.program.address_space.multicasts = manifest.multicasts;
}

Machine::Traits machine_traits_of(const RecordedStage& stage) {
  const auto spins = [](const StageKernel& kernel) { return kernel.file->has_volatile_spin; };
  return {.ranks = stage.manifest.ranks,
          .rank_stride = stage.manifest.rank_stride,
          .barrier_before_release = stage.manifest.barrier_before_release,
          .barrier_after_acquire = stage.manifest.barrier_after_acquire,
          .has_volatile_spin = std::ranges::any_of(stage.kernels, spins)};
}

}  // namespace

ir::Program lower_recording(const RecordedStage& stage, int launches) {
  Emitter emit;
  start_program(emit, stage);
  declare_address_space(emit, stage.manifest);

  HostCounters counters(emit);
  const Machine::Traits traits = machine_traits_of(stage);
  const ir::ExprId own_rank = emit.exprs().make({.kind = ir::ExprKind::kRank});
  const ir::ExprId own_launch = emit.exprs().make({.kind = ir::ExprKind::kLaunch});
  const ir::Block work = emit.builder.collect([&] {
    for (int32_t rank = 0; rank < traits.ranks; ++rank) {
      Machine machine(traits, rank, counters);
      lower_alternative(emit, own_rank, rank, [&] {
        for (int launch = 0; launch < launches; ++launch)
          lower_alternative(emit, own_launch, launch,
                            [&] { lower_host_steps(emit, machine, stage, launch); });
      });
    }
  });
  // Only now is it known which counters there are.
  counters.declare();
  ir::Block& main = emit.builder.program.main;
  main.insert(main.end(), work.begin(), work.end());
  remove_unused_statements(emit.builder.program);
  return std::move(emit.builder.program);
}

}  // namespace flowverify::triton
