#include "frontend/pypto/lower/slots.h"

#include <algorithm>

#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {
namespace {

// A fractal of the NZ layout.
constexpr int64_t kFractalRows = 16;
constexpr int64_t kFractalBits = 256;

constexpr const char* kHowToOrderWrites =
    "help: to order it, put the write in a loop of its own with submit_before_loop=True";

ExprId scalar_value(Algebra& algebra, ir::ScalarId scalar) {
  return algebra.exprs().make({.kind = ir::ExprKind::kScalar, .value = scalar});
}

Extents shape_of_buffer(Algebra& algebra, ir::BufferId buffer, const Dims& declared) {
  Extents shape;
  for (int axis = 0; axis < declared.size(); ++axis) {
    shape.push_back(declared[axis] < 0 ? algebra.exprs().dim(buffer, axis)
                                       : algebra.constant(declared[axis]));
  }
  return shape;
}

size_t position_of_argument(const ir::Program& program, const std::string& name) {
  return std::ranges::find(program.arguments, name, &ir::Argument::name) - program.arguments.begin();
}

// The positions of all the arguments that are one memory with this one, in their order.
std::vector<size_t> names_of_memory(const ir::Program& program, size_t argument) {
  const auto first_name = [&](size_t i) {
    const int32_t same_as = program.arguments[i].same_as;
    return same_as == ir::kNone ? i : static_cast<size_t>(same_as);
  };
  std::vector<size_t> names;
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    if (first_name(i) == first_name(argument)) names.push_back(i);
  }
  return names;
}

}  // namespace

size_t declare_argument(StageWriter& writer, const Recording::Argument& argument,
                        const ir::TensorType& type) {
  ir::Program& program = writer.program;
  const size_t position = position_of_argument(program, argument.name);
  if (position < program.arguments.size()) return position;
  ir::Argument declared{argument.name,
                        writer.buffer({.name = argument.name, .type = type.type}),
                        argument.unwritten ? ir::Argument::Role::kOut : ir::Argument::Role::kIn,
                        {type.shape.begin(), type.shape.end()}};
  if (!argument.same_as.empty())
    declared.same_as = static_cast<int32_t>(position_of_argument(program, argument.same_as));
  program.arguments.push_back(std::move(declared));
  return position;
}

Slots::Slots(StageWriter& writer, Memory& memory, Handovers& handovers, const Recording& recording,
             std::span<const ir::TensorType> arguments, const SlotRoles& roles)
    : writer_(writer), memory_(memory), handovers_(handovers), roles_(roles) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Dims& shape = arguments[i].shape;
    Storage& given = memory.create(arguments[i].type, {});
    given.name = recording.arguments[i].name;
    const size_t position = declare_argument(writer, recording.arguments[i], arguments[i]);
    given.buffer = writer.program.arguments[position].buffer;
    given.shape = shape_of_buffer(writer.algebra(), given.buffer, shape);
    arguments_.push_back({.given = &given, .position = position});
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto type = roles.types.contains(i) ? std::optional(roles.types.at(i)) : std::nullopt;
    arguments_[i].variable = &variables_.emplace_back(
        Variable{.storage = &as_the_graph_has_it(*arguments_[i].given, type, recording.arguments[i].nz),
                 .token = writer.new_token(),
                 .is_argument = true,
                 .declared = arguments[i].shape});
    arguments_[i].variable->storage->nz = recording.arguments[i].nz;
    // The prologue makes the graph's form of such an argument, and no body hands that over.
    arguments_[i].variable->orders_by_token = arguments_[i].variable->storage != arguments_[i].given;
    if (roles.written.contains(i)) set_order(arguments_[i], roles.written.at(i));
  }
  for (size_t i = 0; i < arguments.size(); ++i) share_memory(arguments_[i], arguments[i].shape);
  for (const auto& [slot, argument] : roles.arguments) slots_[slot] = arguments_[argument].variable;
}

// PyPTO takes the names of one memory for different tensors, so each keeps a variable and an order of its
// own.
void Slots::share_memory(const Argument& argument, const Dims& shape) {
  ir::Program& program = writer_.program;
  const std::vector<size_t> names = names_of_memory(program, argument.position);
  if (names.size() == 1) return;
  Storage& storage = *argument.given;
  storage.has_other_name = true;
  if (argument.variable->storage != &storage)
    writer_.unsupported(fmt::format(
        "{} shares its memory with another argument, and the graph pads it or gives it another type",
        storage.name));
  if (argument.position == names.front()) return;

  const ir::Argument& first = program.arguments[names.front()];
  program.buffers[first.buffer].notes.push_back(fmt::format(
      "{} is the same tensor as {}; PyPTO does not know that, so it orders nothing between the two names",
      storage.name, first.name));
  const std::vector<int64_t>& common = program.arguments[argument.position].shape;
  if (common == first.shape && std::ranges::count(common, ir::kUnknownSize) < 2) return;

  // The buffer has the first name's shape, so a size of this one that varies follows from their common count.
  storage.is_reshaped = true;
  const auto varying = std::find(shape.begin(), shape.end(), ir::kUnknownSize);
  if (shape.empty() || std::count(shape.begin(), shape.end(), ir::kUnknownSize) > 1)
    return writer_.unsupported(
        fmt::format("{} is the same tensor as {}, and its shape does not follow from that one's",
                    storage.name, first.name));
  if (varying == shape.end()) return;
  Algebra& algebra = writer_.algebra();
  ExprId& size = storage.shape[varying - shape.begin()];
  size = algebra.constant(1);
  const ExprId others = algebra.max(algebra.product(storage.shape), size);
  const ExprId count = algebra.product(shape_of_buffer(algebra, first.buffer, Dims(first.shape)));
  size = algebra.exprs().binary(ir::ExprKind::kDiv, count, others);
}

void Slots::set_order(Argument& argument, const SlotRoles::Order& order) {
  Variable& variable = *argument.variable;
  variable.order = order;
  variable.storage->is_taken_over = order.read_after_write && !variable.orders_by_token;
  if (order.write_after_write && order.write_after_read) return;
  ir::Buffer& buffer = writer_.program.buffers[variable.storage->buffer];
  buffer.order_is_provisional = true;
  buffer.notes = {
      fmt::format("given how this kernel uses the argument {}, PyPTO's runtime does not make a write to it "
                  "wait for the {} of earlier loops or iterations",
                  argument.given->name, order.write_after_write ? "reads" : "reads or writes"),
      kHowToOrderWrites};
}

const Variable* Slots::argument_named(std::string_view name) const {
  const auto found = std::find_if(arguments_.begin(), arguments_.end(),
                                  [&](const Argument& argument) { return argument.given->name == name; });
  return found == arguments_.end() ? nullptr : found->variable;
}

bool Slots::is_updated(const std::string& body, const Port& outcast) const {
  return std::any_of(outcast.slots.begin(), outcast.slots.end(), [&](int64_t slot) {
    return roles_.arguments.contains(slot) || roles_.updated.contains({body, slot});
  });
}

bool Slots::is_read(const Port& outcast) const {
  return std::ranges::any_of(outcast.slots, [&](int64_t slot) { return roles_.read.contains(slot); });
}

void Slots::interlock(const Variable& variable, bool parallel) {
  if (!variable.order.write_after_write) return;
  writer_.steer(ir::Interlock{variable.storage->buffer, parallel, !variable.order.write_after_read});
}

void Slots::interlock(const std::string& body, const Port& outcast, const Variable& variable) {
  const auto is_parallel = [&](int64_t slot) { return roles_.parallel.contains({body, slot}); };
  interlock(variable, std::ranges::any_of(outcast.slots, is_parallel));
}

Variable& Slots::create(int64_t slot, const Storage& like, const Dims& declared) {
  Storage& storage = memory_.create(like.type, like.shape);
  storage.window = like.window;
  storage.name = storage.window ? like.name : writer_.names().slot(slot);
  storage.buffer = writer_.buffer(storage.describe());
  Variable& variable = variables_.emplace_back(
      Variable{.storage = &storage, .orders_by_token = storage.window.has_value(), .declared = declared});
  storage.is_taken_over = !variable.orders_by_token;
  if (roles_.unordered.contains(slot) && !storage.window) {
    variable.order = {.write_after_write = false, .write_after_read = false};
    writer_.program.buffers[storage.buffer].notes = {
        fmt::format(
            "this release of PyPTO does not make a write to {} wait for the reads or writes of earlier "
            "loops or iterations",
            storage.name),
        kHowToOrderWrites};
  }
  const auto earlier = slots_.find(slot);
  variable.token = earlier == slots_.end() ? writer_.new_token() : earlier->second->token;
  if (!storage.window) {
    storage.shape = shape_of_buffer(writer_.algebra(), storage.buffer, declared);
    if (std::find(declared.begin(), declared.end(), -1) != declared.end()) {
      variable.is_made = writer_.new_scalar(storage.name + "_is_made");
    }
  }
  return *(slots_[slot] = &variable);
}

const Variable& Slots::open(const Port& port, const RawTensor& raw, const std::function<Extents()>& shape) {
  if (port.slots.empty()) misfit("tensor {} crosses the edge of its body without a slot", port.tensor);
  auto slot = std::find_if(port.slots.begin(), port.slots.end(),
                           [&](int64_t each) { return roles_.arguments.contains(each); });
  if (slot == port.slots.end()) slot = port.slots.begin();
  const DType type = element_type(raw.type).value();
  const Variable& variable =
      slots_.contains(*slot) ? *slots_[*slot] : create(*slot, {.type = type}, raw.shape);
  if (variable.storage->type != type) {
    misfit("{} holds {}, and the graph takes it for {}", variable.storage->name,
           name_of(variable.storage->type), name_of(type));
  }

  if (variable.is_made != ir::kNone && raw.shape.size() == variable.declared.size()) {
    Algebra& algebra = writer_.algebra();
    ir::Block make = writer_.collect([&] {
      writer_.steer(ir::Declare{.buffer = variable.storage->buffer, .shape = shape()});
      writer_.steer(ir::Assign{variable.is_made, algebra.constant(1)});
    });
    writer_.steer(ir::If{.condition = scalar_value(algebra, variable.is_made), .otherwise = std::move(make)});
  }
  return variable;
}

Slice Slots::contents(const Variable& variable) {
  Slice slice = memory_.whole(*variable.storage);
  for (size_t i = 0; i < variable.origin.size(); ++i) {
    slice.box.offset[i] = scalar_value(writer_.algebra(), variable.origin[i]);
  }
  return slice;
}

void Slots::depend(const Variable& variable, Tokens after) {
  // An argument's token also serves the scalars that are read from it.
  if (!variable.orders_by_token && !variable.is_argument) return;
  if (after != Tokens{variable.token}) writer_.steer(ir::Rebind{}, std::move(after), {variable.token});
}

void Slots::replace(int64_t slot, const RawTensor& raw, const Slice& contents, const Tokens& after) {
  Algebra& algebra = writer_.algebra();
  const Storage& storage = *contents.storage;
  if (storage.has_other_name)
    throw UnsupportedForm(fmt::format(
        "{} shares its memory with another argument, and a body hands it on in another slot", storage.name));
  const bool is_view = contents.box.offset != algebra.zeros(contents.box.offset.size());
  Dims declared = raw.shape;
  if (declared.size() != std::ssize(storage.shape)) declared = Dims::filled(std::ssize(storage.shape), -1);

  Variable* variable = slots_.contains(slot) ? slots_[slot] : nullptr;
  const bool fits = variable != nullptr && variable->storage->type == storage.type &&
                    variable->storage->window == storage.window && variable->declared == declared &&
                    (!storage.window || variable->storage->shape == storage.shape);
  if (!fits) {
    variable = &create(
        slot, {.type = storage.type, .shape = storage.shape, .name = storage.name, .window = storage.window},
        declared);
    for (size_t i = 0; is_view && i < storage.shape.size(); ++i) {
      variable->origin.push_back(writer_.new_scalar(fmt::format("{}_offset{}", variable->storage->name, i)));
    }
  }
  if (is_view && variable->origin.empty()) throw UnsupportedForm("a slot holds a window, then a view of one");

  for (size_t i = 0; i < variable->origin.size(); ++i) {
    writer_.steer(ir::Assign{variable->origin[i], contents.box.offset[i]});
  }
  writer_.steer(ir::Alias{.buffer = variable->storage->buffer, .from = storage.buffer});
  if (variable->is_made != ir::kNone) writer_.steer(ir::Assign{variable->is_made, algebra.constant(1)});
  depend(*variable, after);
}

void Slots::close(const Port& outcast, const RawTensor& raw, Storage& storage, const Variable* updated,
                  const Tokens& after) {
  const Slice all = memory_.whole(storage);
  const Slice contents = memory_.window_behind(all).value_or(all);
  if (updated != nullptr) {
    Tokens all_updates = after;
    if (!updated->orders_by_token) all_updates.push_back(updated->token);
    depend(*updated, std::move(all_updates));
  }
  for (const int64_t slot : outcast.slots) {
    const auto held = slots_.find(slot);
    if (held != slots_.end() && held->second == updated) continue;
    if (held == slots_.end() || !held->second->is_argument) {
      replace(slot, raw, contents, after);
      continue;
    }
    const Variable& other = *held->second;
    if (other.storage->type != storage.type || other.storage->shape.size() != storage.shape.size()) {
      misfit("tensor {} does not fit {}", outcast.tensor, other.storage->name);
    }
    interlock(other, false);
    Tokens copied = after;
    memory_.move(contents, {.storage = other.storage, .box = all.box}, copied);
    other.storage->is_handed_over = is_read(outcast);
    handovers_.hand_over(*other.storage, copied);
    copied.push_back(other.token);
    depend(other, copied);
  }
}

// A file has an NZ argument in row-major order like any other. The graph pads it to whole fractals.
Storage& Slots::as_the_graph_has_it(Storage& given, std::optional<DType> type, bool nz) {
  Algebra& algebra = writer_.algebra();
  Extents shape = given.shape;
  if (nz && shape.size() >= 2) {
    const auto round_up = [&](ExprId& size, int64_t unit) {
      const ExprId more = algebra.add(size, algebra.constant(unit - 1));
      size = algebra.mul(algebra.exprs().binary(ir::ExprKind::kDiv, more, algebra.constant(unit)),
                         algebra.constant(unit));
    };
    round_up(shape[shape.size() - 2], kFractalRows);
    round_up(shape.back(), kFractalBits / bits_of(given.type));
  }
  if (type && !shape.empty())
    shape.back() = algebra.mul(shape.back(), algebra.constant(bits_of(given.type) / bits_of(*type)));
  if (!type && shape == given.shape) return given;

  Storage& storage = memory_.create(type.value_or(given.type), std::move(shape));
  storage.name = given.name;
  storage.buffer = writer_.buffer(storage.describe());
  return storage;
}

void Slots::convert(const Argument& argument, bool back) {
  Algebra& algebra = writer_.algebra();
  Slice from = memory_.whole(*argument.given);
  Slice to{.storage = argument.variable->storage, .box = from.box};
  if (!to.box.extent.empty()) {
    const ExprId packed = algebra.constant(bits_of(from.storage->type) / bits_of(to.storage->type));
    to.box.extent.back() = algebra.mul(to.box.extent.back(), packed);
  }
  if (back) std::swap(from, to);
  const char* operation = from.storage->type == to.storage->type ? "copy" : "bitcast";
  depend(*argument.variable, {writer_.compute(operation, {Memory::region(from)}, {Memory::region(to)},
                                              {argument.variable->token})});
}

void Slots::add_prologue() {
  for (const Variable& variable : variables_) {
    const Storage& storage = *variable.storage;
    if (variable.is_made != ir::kNone) {
      writer_.steer(ir::Assign{variable.is_made, writer_.algebra().constant(0)});
    } else if (!variable.is_argument && !storage.window) {
      writer_.steer(ir::Declare{.buffer = storage.buffer, .shape = storage.shape});
    }
  }
  for (const Argument& argument : arguments_) {
    const Storage& storage = *argument.variable->storage;
    if (&storage == argument.given) continue;
    writer_.steer(ir::Declare{.buffer = storage.buffer, .shape = storage.shape, .fill = ir::kZeroFill});
    convert(argument, false);
  }
}

void Slots::add_epilogue() {
  for (const Argument& argument : arguments_) {
    if (!argument.variable->storage->written) continue;
    for (const size_t name : names_of_memory(writer_.program, argument.position)) {
      ir::Argument::Role& role = writer_.program.arguments[name].role;
      if (role == ir::Argument::Role::kIn) role = ir::Argument::Role::kInOut;
    }
    if (argument.variable->storage != argument.given) convert(argument, true);
  }
}

}  // namespace flowverify::pypto
