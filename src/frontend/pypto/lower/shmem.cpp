// The opcodes that make windows and talk to other ranks.

#include <algorithm>

#include "base/limits.h"
#include "frontend/pypto/lower/lowering.h"
#include "frontend/pypto/lower/window_layout.h"

namespace flowverify::pypto {
namespace {

template <class T>
T required(std::optional<T> value, std::string_view name) {
  if (!value) throw UnsupportedForm(fmt::format("the attribute {} is not recorded", name));
  return *std::move(value);
}

// False for the first of two choices, and true for the second.
bool choice(Lowering& op, std::string_view name, std::string_view first, std::string_view second) {
  const std::string_view given = required(op.text(name), name);
  if (given != first && given != second) throw UnsupportedForm(fmt::format("{} is '{}'", name, given));
  return given == second;
}

// Fails the stage on each rank for which the condition holds.
void fail_if(Lowering& op, ExprId condition, std::string message) {
  if (op.algebra.value_of(condition) == 0) return;
  const ir::Fail failure{FindingKind::kOutOfBounds, std::move(message)};
  op.writer.steer(
      ir::If{.condition = condition, .then = op.writer.collect([&] { op.writer.steer(failure); })});
}

// A release that numbers counters by the window's tiles binds only as many as a view has. Those beyond lie in
// the padding of the window's memory, as long as that lasts.
int64_t spare_counters(Lowering& op, int64_t rows, int64_t counters, int64_t bytes) {
  if (op.frame.stage.release.numbers_counters_by_view) return 0;
  if (bytes > limits::kTensorBytes || rows > bytes / kBytesPerCounter / counters)
    misfit("it binds {} bytes for {} rows of {} counters", bytes, rows, counters);
  return bytes / kBytesPerCounter - rows * counters;
}

// BindTensor(group, 0 for data or 1 for signals, bytes, counters in a row, ...)
void lower_bind(Lowering& op) {
  const auto* given = op.operation.value_of<Attribute::Expressions>("BIND_TENSOR");
  if (given == nullptr || given->terms.size() != 1 ||
      op.part.function.terms.callee(given->terms[0]) != "RUNTIME_BindTensor") {
    throw UnsupportedForm("its window is not made by BindTensor");
  }
  const auto call = op.part.passed_or(given->terms[0]);
  const std::vector<TermId> operands = call.first->function.terms.operands(call.second);
  const auto argument = [&](size_t i) {
    if (i + 1 >= operands.size()) misfit("BindTensor has too few arguments");
    return op.algebra.value_of(call.first->value(operands[i + 1]));
  };

  Tensor& output = op.output_tensor(0);
  const Dims& shape = output.logical->shape;
  const bool signals = argument(1) != 0;
  const int64_t counters = signals ? argument(3).value_or(0) : 0;
  if (std::count(shape.begin(), shape.end(), -1) > 0)
    throw UnsupportedForm("its window's shape is not constant");
  if (signals && (counters < 1 || shape.size() < 2)) misfit("its signal window has no counters");

  const int64_t bytes = checked_bytes(DType::kU8, shape).value_or(0) * bits_of(op.output_type(0)) / 8;
  const int64_t bound = argument(2).value_or(bytes);
  if (!signals && bound < bytes) misfit("it binds {} bytes for a window of {}", bound, bytes);
  const int64_t spare = signals ? spare_counters(op, shape[0], counters, bound)
                                : (bound - bytes) / static_cast<int64_t>(size_of(op.output_type(0)));

  Storage& window = op.memory.create(op.output_type(0), op.frame.shape(output));
  window.window = {checked_group(op.frame.stage, argument(0)), counters, spare,
                   op.frame.stage.windows.is_pooled()};
  window.name = op.writer.names().window(op.writer.cause()->line, signals);
  window.buffer = op.writer.buffer(window.describe());
  Extents declared = window.shape;
  if (signals) {
    const ExprId spare_rows = op.algebra.constant(spare == 0 ? 0 : (spare - 1) / counters + 1);
    declared = {op.algebra.add(window.shape[0], spare_rows), op.algebra.constant(counters)};
  }
  op.frame.stage.windows.bind(window, declared, bound);
  op.frame.settle_valid(output, window.shape);
  op.memory.move(op.memory.whole(window), op.frame.slice(output, window.shape), op.after);
}

// Nothing reads the elements of a view of signals, so no run would notice one that passes its window's end.
// The last of a row of equal views may do so, since the window need not be a multiple of them.
void check_signal_view(Lowering& op, const Slice& view) {
  for (size_t axis = 0; axis < std::min(view.bounds().size(), view.box.extent.size()); ++axis) {
    const auto start = op.algebra.value_of(view.box.offset[axis]);
    const auto extent = op.algebra.value_of(view.box.extent[axis]);
    const auto size = op.algebra.value_of(view.bounds()[axis]);
    if (!start || !extent || !size || *extent < 1) continue;
    if (*start >= 0 && (*start <= *size - *extent || (*start < *size && *start % *extent == 0))) continue;
    misfit("its view of the signals takes {} elements from {} in dimension {}, which has {}", *extent, *start,
           axis, *size);
  }
}

// A call passes 0 for an offset that is read from a computed tensor. Only for the rows of a put's window does
// generated code work out such an offset itself, and only from a matrix.
void check_offset_is_passed(Lowering& op, const Tensor& operand, bool is_window_of_put) {
  if (op.frame.stage.release.transfers_by_own_offsets || op.part.call() == nullptr ||
      operand.logical->memory != MemoryKind::kGlobal)
    return;
  const Terms& terms = operand.part->function.terms;
  for (size_t axis = 0; axis < operand.logical->offset.size(); ++axis) {
    const TermId offset = operand.logical->offset[axis];
    bool is_computed = false;
    bool is_from_matrix = false;
    for (TermId term = offset; term < terms[offset].end; ++term) {
      is_computed |= terms.port_read(term).has_value();
      is_from_matrix |= terms.callee(term) == "RUNTIME_GetTensorDataInt32Dim2";
    }
    if (is_computed && !(is_window_of_put && axis == 0 && is_from_matrix)) {
      misfit(
          "its offset in dimension {} is read from a tensor that the kernel computes, but this release of "
          "PyPTO gives the device 0 for it",
          axis);
    }
  }
}

// Generated code takes the offset and the raw shape of the tile in the UB from the call's first operand.
void check_tile_is_not_moved(Lowering& op) {
  if (op.frame.stage.release.transfers_by_own_offsets || op.part.call() == nullptr) return;
  constexpr int64_t kRow = 2;  // these are positions among the call's arguments
  constexpr int64_t kColumn = 3;
  constexpr int64_t kPitch = 7;
  const ExprId shift = op.algebra.add(op.algebra.mul(op.part.parameter(kRow), op.part.parameter(kPitch)),
                                      op.part.parameter(kColumn));
  fail_if(
      op, op.exprs().binary(ir::ExprKind::kNotEqual, shift, op.algebra.constant(0)),
      fmt::format("this release of PyPTO moves the tile of a {} by the offset of its call's first operand, "
                  "which is not 0 here, so the device uses other bytes of the UB; shmem_put and shmem_get "
                  "have no such fault",
                  op.opcode()));
}

Slice window_part(Lowering& op, int input, const Extents& extents, bool signals) {
  check_offset_is_passed(op, op.input_tensor(input), op.opcode() == "SHMEM_PUT");
  const auto slice = op.memory.window_behind(op.frame.slice(op.input_tensor(input), extents));
  if (!slice || (slice->storage->window->counters > 0) != signals) {
    misfit("its input {} is no {} window", input, signals ? "signal" : "data");
  }
  if (checked_group(op.frame.stage, op.integer("DIST_OP_ATTR.group")) != slice->storage->window->group) {
    misfit("its window belongs to another group");
  }
  if (signals) check_signal_view(op, *slice);
  return *slice;
}

ExprId peer_of(Lowering& op) {
  const std::string_view name = op.has("owner_rank") ? "owner_rank" : "DIST_OP_ATTR.pe";
  return required(op.expression(name), name);
}

void check_own_rank(Lowering& op, const Slice& window) {
  const auto owner = op.expression("owner_rank");
  if (owner &&
      owner != op.exprs().make({.kind = ir::ExprKind::kRank, .value = window.storage->window->group})) {
    misfit("it acts on this rank, but names another");
  }
}

// The actions run side by side, and the operation's token stands for them all.
void finish(Lowering& op, std::vector<Action> actions) {
  Tokens done;
  for (Action& action : actions) done.push_back(op.writer.work(std::move(action), op.after));
  if (!done.empty()) op.after = std::move(done);
  op.give_token();
}

// A tensor may lack the leading dimensions of the window that it goes to or comes from.
Extents with_dimensions(Lowering& op, Extents extents, int dimensions) {
  while (std::ssize(extents) < dimensions) extents.insert(extents.begin(), op.algebra.constant(1));
  return {extents.end() - dimensions, extents.end()};
}

Slice cast(Lowering& op, const Slice& from, DType type) {
  if (from.storage->type == type) return from;
  const Value source = op.value_of(from);
  Slice result = op.memory.temporary(type, from.box.extent);
  op.emit("cast", {source.region}, {Memory::region(result)});
  return result;
}

// Where whole tiles are moved, the part beyond the valid extents arrives unwritten.
Slice sent_part(Lowering& op, int input) {
  Slice valid = op.input_slice(input);
  if (op.frame.stage.release.transfers_valid_extents) return valid;
  const Extents shape = op.frame.shape(op.input_tensor(input));
  if (valid.box.extent == shape) return valid;
  for (size_t i = 0; i < shape.size(); ++i)
    valid.box.extent[i] = op.algebra.min(valid.box.extent[i], shape[i]);
  const Value source = op.value_of(valid);
  Slice whole = op.memory.temporary(valid.storage->type, shape);
  op.emit("copy", {source.region},
          {Memory::region({whole.storage, {}, {whole.box.offset, valid.box.extent}})});
  return whole;
}

void put(Lowering& op, int token_input, int source_input, int window_input) {
  using enum ir::Transfer::Kind;
  op.follow_token(token_input);
  check_offset_is_passed(op, op.input_tensor(source_input), false);
  const Slice source = sent_part(op, source_input);
  const int dimensions = op.input_tensor(window_input).logical->shape.size();
  const Slice remote =
      window_part(op, window_input, with_dimensions(op, source.box.extent, dimensions), false);
  const Value local = op.value_of(cast(op, source, remote.storage->type));
  finish(op, {ir::Transfer{.kind = choice(op, "DIST_OP_ATTR.mode", "set", "add") ? kPutAdd : kPut,
                           .local = local.region,
                           .remote = Memory::region(remote),
                           .peer = peer_of(op)}});
}

void lower_put(Lowering& op) { put(op, 0, 1, 2); }

void lower_store(Lowering& op) {
  check_tile_is_not_moved(op);
  put(op, 2, 0, 1);
}

void get(Lowering& op, const Extents& wanted) {
  op.follow_token(0);
  const Slice remote = window_part(op, 1, wanted, false);
  const Extents extents = with_dimensions(op, remote.box.extent, op.output_shape(0).size());
  const bool converts = remote.storage->type != op.output_type(0);
  const Value result = op.output(0, extents);
  const Value local = converts ? op.temporary(remote.storage->type, extents) : result;
  const ir::Transfer transfer{ir::Transfer::Kind::kGet, local.region, Memory::region(remote), peer_of(op)};
  op.after = {op.writer.work(transfer, op.after)};
  if (converts) op.emit("cast", {local.region}, {result.region});
}

void lower_get(Lowering& op) {
  Tensor& view = op.input_tensor(1);
  get(op, op.frame.stage.release.transfers_valid_extents ? op.frame.valid(view) : op.frame.shape(view));
}

// What a load reads beyond the valid extents stays in the padding of its tile, which nothing uses.
void lower_load(Lowering& op) {
  check_tile_is_not_moved(op);
  if (op.frame.stage.release.transfers_valid_extents || op.part.call() == nullptr)
    return get(op, op.frame.valid(op.input_tensor(1)));
  // Where whole tiles are moved, a leaf's view of the window need not have the valid extents. The load has
  // them.
  if (!op.operation.placement || op.operation.placement->valid.empty())
    throw UnsupportedForm(
        "this release of PyPTO passes no valid extents for its result; give shmem_load a valid_shape");
  get(op, op.moved_extents());
}

// On the device a clear of data is as long as the whole window, wherever its view starts.
std::vector<ir::Region> cleared_data(Lowering& op, const Slice& view) {
  const Storage& window = *view.storage;
  const ExprId start = flat_offset(op.algebra, view);
  const ExprId spare = op.algebra.constant(window.window->spare);
  if (!op.algebra.proves_at_most(start, spare)) {
    fail_if(op, op.exprs().binary(ir::ExprKind::kLess, spare, start),
            fmt::format("on the device, shmem_clear_data clears as many elements as all of {} has, whatever "
                        "shape it is given; from this offset it runs on into the memory of other windows",
                        window.name));
  }
  return elements_from(op.algebra, view);
}

void lower_set(Lowering& op) {
  op.follow_token(0);
  const bool signals = choice(op, "DIST_OP_ATTR.target", "data", "signal");
  const Slice window = window_part(op, 1, op.frame.valid(op.input_tensor(1)), signals);
  check_own_rank(op, window);
  std::vector<Action> clears;
  for (ir::Region& region : signals ? cleared_counters(op.algebra, *window.storage, op.frame.stage.release)
                                    : cleared_data(op, window))
    clears.emplace_back(ir::Clear{std::move(region)});
  finish(op, std::move(clears));
}

std::vector<ir::Region> counters_of(Lowering& op, const Slice& window) {
  const Tiling tiling{.view = required(op.integers("DIST_OP_ATTR.view"), "DIST_OP_ATTR.view"),
                      .tile = required(op.integers("DIST_OP_ATTR.tile"), "DIST_OP_ATTR.tile"),
                      .is_one_tile = op.has("owner_rank")};
  if (op.frame.stage.release.numbers_counters_by_view) return counters_by_view(op.algebra, window, tiling);

  WindowTiles tiles = counters_by_window_tile(op.algebra, window, tiling);
  const Storage& storage = *window.storage;
  const ExprId bound =
      op.algebra.add(op.algebra.mul(storage.shape[0], op.algebra.constant(storage.window->counters)),
                     op.algebra.constant(storage.window->spare));
  fail_if(
      op, op.exprs().binary(ir::ExprKind::kLessEqual, bound, tiles.last),
      fmt::format("this counter lies beyond the memory of {}: this release of PyPTO numbers counters by the "
                  "tiles of the whole window, but makes room only for those of the largest view that is "
                  "signalled",
                  storage.name));
  return std::move(tiles.counters);
}

Slice signal_window(Lowering& op) { return window_part(op, 1, op.frame.shape(op.input_tensor(1)), true); }

ExprId signal_value(Lowering& op) {
  return required(op.expression("DIST_OP_ATTR.value"), "DIST_OP_ATTR.value");
}

void lower_signal(Lowering& op) {
  const auto* word = op.operation.value_of<std::string>("DIST_OP_ATTR.pe");
  if (word != nullptr && *word != "all") throw UnsupportedForm(fmt::format("DIST_OP_ATTR.pe is '{}'", *word));
  op.follow_token(0);
  std::vector<Action> signals;
  for (ir::Region& counters : counters_of(op, signal_window(op))) {
    signals.emplace_back(ir::Signal{.counters = std::move(counters),
                                    .peer = word != nullptr ? ir::kNone : peer_of(op),
                                    .set = choice(op, "DIST_OP_ATTR.mode", "add", "set"),
                                    .value = signal_value(op)});
  }
  finish(op, std::move(signals));
}

void lower_wait(Lowering& op) {
  op.follow_token(0);
  const Slice window = signal_window(op);
  check_own_rank(op, window);
  std::vector<Action> waits;
  for (ir::Region& counters : counters_of(op, window)) {
    waits.emplace_back(
        ir::Wait{.counters = std::move(counters),
                 .comparison = choice(op, "DIST_OP_ATTR.cmp", "ge", "eq") ? ir::Comparison::kEqual
                                                                          : ir::Comparison::kAtLeast,
                 .value = signal_value(op),
                 .reset = required(op.integer("DIST_OP_ATTR.clear"), "DIST_OP_ATTR.clear") != 0});
  }
  finish(op, std::move(waits));
}

}  // namespace

std::span<const StructuralOpcode> shmem_opcodes() {
  using enum ir::Pipe;
  static const std::vector<std::string_view> kGet = {"DIST_OP_ATTR.group", "DIST_OP_ATTR.pe", "owner_rank",
                                                     "IS_DIST_COPY_OUT"};
  static const std::vector<std::string_view> kPut = {"DIST_OP_ATTR.group", "DIST_OP_ATTR.pe", "owner_rank",
                                                     "IS_DIST_COPY_OUT", "DIST_OP_ATTR.mode"};
  static const std::vector<StructuralOpcode> kRows = {
      {"BIND_TENSOR", kScalar, lower_bind, {"BIND_TENSOR", "max_tile_num"}},
      {"SHMEM_PUT", kMteOut, lower_put, kPut},
      {"SHMEM_STORE", kMteOut, lower_store, kPut},
      {"SHMEM_GET", kMteIn, lower_get, kGet},
      {"SHMEM_LOAD", kMteIn, lower_load, kGet},
      {"SHMEM_SET", kScalar, lower_set, {"DIST_OP_ATTR.group", "DIST_OP_ATTR.target", "owner_rank"}},
      {"SHMEM_SIGNAL",
       kScalar,
       lower_signal,
       {"DIST_OP_ATTR.group", "DIST_OP_ATTR.view", "DIST_OP_ATTR.tile", "DIST_OP_ATTR.value",
        "DIST_OP_ATTR.pe", "DIST_OP_ATTR.mode", "owner_rank"}},
      {"SHMEM_WAIT_UNTIL",
       kScalar,
       lower_wait,
       {"DIST_OP_ATTR.group", "DIST_OP_ATTR.view", "DIST_OP_ATTR.tile", "DIST_OP_ATTR.value",
        "DIST_OP_ATTR.cmp", "DIST_OP_ATTR.clear", "owner_rank"}},
  };
  return kRows;
}

}  // namespace flowverify::pypto
