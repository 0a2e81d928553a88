#include "frontend/triton/lower/host_launch.h"

#include <utility>

#include "base/error.h"
#include "frontend/triton/lower/context.h"

namespace flowverify::triton {
namespace {

Value descriptor_argument(Emitter& emit, const mlir::Type& type, const HostStep::Descriptor& descriptor) {
  Value value{.type = type, .parts = {emit.constant(descriptor.view.address)}};
  for (const Dims& numbers : {descriptor.view.shape, descriptor.view.strides}) {
    for (const int64_t number : numbers) value.parts.push_back(emit.constant(number));
  }
  value.parts.push_back(emit.constant(descriptor.pads_with_nan ? 1 : 0));
  return value;
}

Value kernel_argument(Emitter& emit, const mlir::Type& type, const HostStep::KernelArgument& argument) {
  if (type.kind == mlir::Type::Kind::kDescriptor)
    return descriptor_argument(emit, type, std::get<HostStep::Descriptor>(argument));
  if (type.kind == mlir::Type::Kind::kOther) throw Unmodelled{"a parameter of the type " + type.text};
  const int64_t bits = std::get<int64_t>(argument);
  if (type.kind == mlir::Type::Kind::kPointer) return uniform_value(type, emit.constant(bits));
  if (type.kind != mlir::Type::Kind::kNumber) throw Unmodelled{"a parameter in shared memory"};
  const auto* const element = reinterpret_cast<const std::byte*>(&bits);
  if (is_float(type.element)) return {.type = type, .literal = load_double(element, type.element)};
  if (type.element == DType::kBool) return uniform_value(type, emit.constant(bits & 1));
  return uniform_value(type, emit.binary(ir::ExprKind::kSignExtend, emit.constant(bits),
                                         emit.constant(bits_of(type.element))));
}

// The first axis of the grid runs fastest.
std::array<ir::ExprId, 3> program_ids_at(Emitter& emit, ir::ExprId index,
                                         const std::array<int64_t, 3>& grid) {
  std::array<ir::ExprId, 3> ids{};
  const int64_t programs = grid[0] * grid[1] * grid[2];
  int64_t below = 1;
  for (size_t axis = 0; axis < grid.size(); below *= grid[axis++]) {
    const ir::ExprId quotient = emit.binary(ir::ExprKind::kDiv, index, emit.constant(below));
    ids[axis] = grid[axis] == 1 ? emit.constant(0)
                : below * grid[axis] == programs
                    ? quotient
                    : emit.binary(ir::ExprKind::kRem, quotient, emit.constant(grid[axis]));
  }
  return ids;
}

void lower_one_program(Emitter& emit, const Launch& launch, const HostStep::Launch& step,
                       const KernelFile& file) {
  std::vector<Value> arguments;
  try {
    for (size_t i = 0; i < step.arguments.size(); ++i)
      arguments.push_back(kernel_argument(emit, file.parameters[i], step.arguments[i]));
    Context(emit, file.kernel, launch).lower_kernel(std::move(arguments));
  } catch (const Unmodelled& gap) {
    emit.note_unmodelled(gap.what);
  } catch (const InputError& error) {
    refuse("{}: {}", file.path, error.what());
  }
}

}  // namespace

std::optional<std::string> misfit_of_arguments(const HostStep::Launch& step, const KernelFile& file) {
  if (step.arguments.size() != file.parameters.size())
    return fmt::format("there are {} arguments for {} parameters", step.arguments.size(),
                       file.parameters.size());
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    const mlir::Type& type = file.parameters[i];
    const auto* descriptor = std::get_if<HostStep::Descriptor>(&step.arguments[i]);
    if (type.kind == mlir::Type::Kind::kOther) continue;
    if (type.kind != mlir::Type::Kind::kDescriptor) {
      if (descriptor != nullptr)
        return fmt::format("argument {} is a descriptor, but its parameter is none", i);
      if (!type.shape.empty()) return fmt::format("parameter {} is a tensor, which no launch can give", i);
    } else if (descriptor == nullptr || descriptor->view.shape.size() != type.shape.size() ||
               size_of(descriptor->view.type) != size_of(type.element)) {
      return fmt::format("argument {} must be a descriptor of {} with {} dimensions", i,
                         name_of(type.element), type.shape.size());
    }
  }
  return std::nullopt;
}

void lower_launch(Emitter& emit, Machine& machine, const HostStep::Launch& step,
                  const Manifest::Kernel& entry, const KernelFile& file) {
  const int64_t programs = step.grid[0] * step.grid[1] * step.grid[2];
  if (programs == 0) return;
  const ir::Location host_line = emit.where;
  const ir::ScalarId index = emit.builder.new_scalar("program");
  const Launch launch{.grid = step.grid,
                      .program_id = program_ids_at(emit, emit.read(index), step.grid),
                      .threads = entry.threads,
                      .threads_in_warp = entry.threads_in_warp,
                      .caller = host_line.line == 0 ? ir::kNone : emit.as_caller(host_line),
                      .machine = &machine};
  ir::Block body = emit.builder.collect([&] {
    lower_one_program(emit, launch, step, file);
    emit.where = host_line;
    emit.opcode.clear();
    emit.append(ir::ThreadBarrier{});
  });
  emit.append(ir::Parallel{index, emit.constant(0), emit.constant(programs), std::move(body)});
}

}  // namespace flowverify::triton
