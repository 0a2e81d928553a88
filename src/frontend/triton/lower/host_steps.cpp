#include "frontend/triton/lower/host_steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "frontend/triton/lower/host_counters.h"
#include "frontend/triton/lower/host_launch.h"
#include "frontend/triton/lower/host_memory.h"
#include "frontend/triton/lower/host_order.h"
#include "ir/common_shape.h"

namespace flowverify::triton {
namespace {

// A step, and then the launches of its stream that each overlap the one before.
using OverlappingRun = std::vector<const OrderedStep*>;

class HostStepsLowering {
 public:
  HostStepsLowering(Emitter& emit, Machine& machine, const RecordedStage& stage, int launch)
      : emit_(emit),
        machine_(machine),
        stage_(stage),
        launch_(launch),
        steps_(stage.manifest.steps[launch][machine.rank()]) {}

  void lower() {
    for (const Stretch& stretch : stretches_of(steps_)) lower_stretch(stretch);
  }

 private:
  void lower_stretch(const Stretch& stretch) {
    std::map<int32_t, std::vector<OverlappingRun>> streams;
    for (const OrderedStep& step : stretch) {
      std::vector<OverlappingRun>& runs = streams[steps_[step.position].stream];
      if (step.overlaps) give_event(runs.back().back()->position);
      (step.overlaps ? runs.back() : runs.emplace_back()).push_back(&step);
      if (step.is_awaited) give_event(step.position);
      // Barriers are matched in the order in which the host came to them, whatever their streams.
      if (const auto* barrier = std::get_if<HostStep::Barrier>(&steps_[step.position].action)) {
        barriers_[step.position] = machine_.counters().next(barrier_name(*barrier), machine_.rank());
        emit_.builder.program.buffers[barriers_[step.position].buffer].stands_for = "barrier";
      }
    }
    if (streams.size() == 1) return lower_runs(streams.begin()->second);
    move_to(stretch.front().position);
    side_by_side("stream", streams.begin()->first, streams.rbegin()->first + 1, [&](int64_t stream) {
      if (const auto own = streams.find(static_cast<int32_t>(stream)); own != streams.end())
        lower_runs(own->second);
    });
  }

  // An agent for each index, with code of its own.
  void side_by_side(std::string_view name, int64_t begin, int64_t end,
                    const std::function<void(int64_t)>& agent) {
    const ir::Location where = emit_.where;
    const ir::ScalarId index = emit_.builder.new_scalar(name);
    ir::Block body = emit_.builder.collect([&] {
      for (int64_t i = begin; i < end; ++i) lower_alternative(emit_, emit_.read(index), i, [&] { agent(i); });
    });
    emit_.where = where;
    emit_.append(ir::Parallel{index, emit_.constant(begin), emit_.constant(end), std::move(body)});
  }

  void lower_runs(const std::vector<OverlappingRun>& runs) {
    for (const OverlappingRun& run : runs) {
      move_to(run.front()->position);
      if (run.size() == 1) {
        lower_member(run, 0, std::nullopt);
      } else {
        const std::optional<HostWrites> writes = lower_early_reads(*run.front());
        side_by_side("kernel", 0, std::ssize(run),
                     [&](int64_t member) { lower_member(run, member, writes); });
      }
    }
  }

  // PyTorch's kernel lets the next one start only as it ends. It has read all by then, but its stores may not
  // be visible yet. This gives those, if the step is such a kernel.
  std::optional<HostWrites> lower_early_reads(const OrderedStep& step) {
    if (!is_torch_kernel(steps_[step.position])) return std::nullopt;
    for (const int32_t earlier : step.waits_for) emit_.append(wait_for(earlier));
    HostWrites writes;
    as_kernel([&] { writes = lower_host_reads(emit_, steps_[step.position]); });
    return writes;
  }

  void lower_member(const OverlappingRun& run, int64_t member,
                    const std::optional<HostWrites>& first_writes) {
    const int32_t position = run[member]->position;
    move_to(position);
    for (const int32_t earlier : followed_at_start(run, member)) emit_.append(wait_for(earlier));
    machine_.set_earlier_grid(std::nullopt);
    if (member > 0) machine_.set_earlier_grid(wait_for(run[member - 1]->position));
    if (member == 0 && first_writes) {
      as_kernel([&] { lower_host_writes(emit_, *first_writes); });
    } else {
      std::visit([&](const auto& action) { lower_action(action, position); }, steps_[position].action);
    }
    // A kernel counts as finished only when the one before it does, even if it never waited for that.
    machine_.wait_for_earlier_grid(emit_);
    if (const auto event = events_.find(position); event != events_.end())
      signal(event->second, emit_.constant(machine_.rank()));
  }

  // A kernel starts no sooner than the one before it lets it, so it follows all that this one did by then.
  std::set<int32_t> followed_at_start(const OverlappingRun& run, int64_t member) const {
    std::set<int32_t> followed;
    for (int64_t i = 0; i <= member; ++i) followed.insert(run[i]->waits_for.begin(), run[i]->waits_for.end());
    for (int64_t i = member - 1; i > 0; --i) {
      const auto& launch = std::get<HostStep::Launch>(steps_[run[i]->position].action);
      if (!stage_.kernels[launch.kernel].file->waits_before_dependents_start) continue;
      followed.insert(run[i - 1]->position);
      break;
    }
    return followed;
  }

  void lower_action(const HostStep::Launch& launch, int32_t position) {
    const StageKernel& kernel = stage_.kernels[launch.kernel];
    const Manifest::Kernel& entry = stage_.manifest.kernels[launch.kernel];
    if (kernel.has_other_parameters)
      return emit_.note_unmodelled(fmt::format("a pass has changed the parameters of {}", entry.name));
    if (const auto misfit = misfit_of_arguments(launch, *kernel.file)) refuse_at(position, *misfit);
    fence();
    lower_launch(emit_, machine_, launch, entry, *kernel.file);
    fence();
  }

  void lower_action(const HostStep::Input& input, int32_t position) {
    const ir::TensorType& type = stage_.arguments[machine_.rank()][input.argument];
    if (!input.offset) {
      require_argument_like(input.to, input.argument, position);
    } else if (type.type != DType::kU8 || type.shape.size() != 1 ||
               (type.shape[0] != ir::kUnknownSize && *input.offset + input.to.bytes() > type.shape[0])) {
      refuse_at(position,
                fmt::format("it needs a list of {} bytes, but its argument is {}{}",
                            *input.offset + input.to.bytes(), name_of(type.type), to_string(type.shape)));
    }
    as_kernel([&] { lower_host_step(emit_, input, buffer_of(input.argument)); });
  }

  void lower_action(const HostStep::Output& output, int32_t position) {
    require_argument_like(output.from, output.argument, position);
    as_kernel([&] { lower_host_step(emit_, output, buffer_of(output.argument)); });
  }

  // Each barrier has a counter of its own, so a rank that runs ahead cannot release the one before.
  void lower_action(const HostStep::Barrier& barrier, int32_t position) {
    const ir::Region& counter = barriers_.at(position);
    if (std::ssize(barrier.ranks) == machine_.ranks()) {
      signal(counter, ir::kNone);
    } else {
      for (const int32_t rank : barrier.ranks) signal(counter, emit_.constant(rank));
    }
    emit_.append(ir::Wait{.counters = counter, .value = emit_.constant(std::ssize(barrier.ranks))});
  }

  void lower_action(const HostStep::Join& /*join*/, int32_t /*position*/) {}

  template <class Action>
  void lower_action(const Action& action, int32_t /*position*/) {
    as_kernel([&] { lower_host_step(emit_, action); });
  }

  // On a device such a step is a kernel or a copy, all of whose threads have ended before the next step.
  void as_kernel(const std::function<void()>& body) {
    fence();
    body();
    emit_.append(ir::ThreadBarrier{});
    fence();
  }

  // The start and the end of a kernel are fences at system scope. They wait for nothing that is in flight.
  void fence() {
    const ir::Block& block = emit_.builder.current_block();
    if (!block.empty() &&
        std::holds_alternative<ir::MemoryFence>(emit_.builder.program.statements[block.back()].action))
      return;
    emit_.append(ir::ThreadBarrier{});
    emit_.append(ir::MemoryFence{});
  }

  void require_argument_like(const MemoryView& view, size_t argument, int32_t position) {
    const ir::TensorType& type = stage_.arguments[machine_.rank()][argument];
    const std::string& name = stage_.manifest.arguments[argument].name;
    const std::string misfit =
        fmt::format("the view is {}{}, but '{}' is", name_of(view.type), to_string(view.shape), name);
    if (type.type != view.type || !ir::fits(view.shape, type.shape))
      refuse_at(position, fmt::format("{} {}{}", misfit, name_of(type.type), to_string(type.shape)));
    for (int axis = 0; axis < type.shape.size(); ++axis) {
      if (type.shape[axis] != ir::kUnknownSize) continue;
      const ir::ExprId size = emit_.exprs().dim(buffer_of(argument), axis);
      emit_.require(emit_.binary(ir::ExprKind::kEqual, size, emit_.constant(view.shape[axis])),
                    FindingKind::kOutOfBounds, misfit + " not");
    }
  }

  [[noreturn]] void refuse_at(int32_t position, std::string_view cause) const {
    stage_.manifest.refuse_step(launch_, machine_.rank(), position, cause);
  }

  ir::BufferId buffer_of(size_t argument) const { return emit_.builder.program.arguments[argument].buffer; }

  void move_to(int32_t position) {
    std::vector<SourceLine> stack;
    stack.reserve(steps_[position].where.size());
    for (const HostStep::Frame& frame : steps_[position].where) stack.push_back({frame.file, frame.line});
    emit_.where = emit_.locate(stack);
  }

  std::string barrier_name(const HostStep::Barrier& barrier) const {
    if (std::ssize(barrier.ranks) == machine_.ranks()) return "host_barrier";
    return fmt::format("host_barrier_of_{}", fmt::join(barrier.ranks, "_"));
  }

  // Gives the step a counter, which it signals when it has finished.
  void give_event(int32_t position) {
    if (events_.contains(position)) return;
    std::string name = "done_on_" + stage_.manifest.streams[machine_.rank()][steps_[position].stream];
    std::ranges::replace(name, ' ', '_');
    events_[position] = machine_.counters().next(name, machine_.rank());
  }

  ir::Wait wait_for(int32_t position) const {
    return {.counters = events_.at(position), .value = emit_.constant(1)};
  }

  void signal(const ir::Region& counter, ir::ExprId peer) {
    emit_.append(ir::Signal{.counters = counter, .peer = peer, .value = emit_.constant(1)});
  }

  Emitter& emit_;
  Machine& machine_;
  const RecordedStage& stage_;
  const int launch_;
  const std::vector<HostStep>& steps_;
  std::map<int32_t, ir::Region> events_;    // by position
  std::map<int32_t, ir::Region> barriers_;  // likewise
};

}  // namespace

void lower_host_steps(Emitter& emit, Machine& machine, const RecordedStage& stage, int launch) {
  HostStepsLowering(emit, machine, stage, launch).lower();
}

void lower_alternative(Emitter& emit, ir::ExprId index, int64_t value, const std::function<void()>& body) {
  ir::Block block = emit.builder.collect(body);
  emit.where = {};
  if (block.empty()) return;
  emit.append(ir::If{.condition = emit.binary(ir::ExprKind::kEqual, index, emit.constant(value)),
                     .then = std::move(block),
                     .chooses_kernel = true});
}

}  // namespace flowverify::triton
