// The opcodes that make windows and talk to other ranks.

#include <algorithm>

#include "frontend/pypto/lower/lowering.h"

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
  if (const int64_t bound = argument(2).value_or(bytes); !signals && bound < bytes)
    misfit("it binds {} bytes for a window of {}", bound, bytes);

  Storage& window = op.memory.create(op.output_type(0), op.frame.shape(output));
  window.window = {checked_group(op.frame.stage, argument(0)), counters};
  window.name = signals ? "signals" : "window";
  window.buffer = op.writer.buffer(window.describe());
  const Extents declared = signals ? Extents{window.shape[0], op.algebra.constant(counters)} : window.shape;
  op.writer.steer(ir::Declare{.buffer = window.buffer, .shape = declared, .fill = ir::kZeroFill});
  op.frame.settle_valid(output, window.shape);
  op.memory.move(op.memory.whole(window), op.frame.slice(output, window.shape), op.after);
}

Slice window_part(Lowering& op, int input, const Extents& extents, bool signals) {
  const auto slice = op.memory.window_behind(op.frame.slice(op.input_tensor(input), extents));
  if (!slice || (slice->storage->window->counters > 0) != signals) {
    misfit("its input {} is no {} window", input, signals ? "signal" : "data");
  }
  if (op.integer("DIST_OP_ATTR.group") != slice->storage->window->group) {
    misfit("its window belongs to another group");
  }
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

void finish(Lowering& op, Action action) {
  op.after = {op.writer.work(std::move(action), op.after)};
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

void put(Lowering& op, int source_input, int window_input) {
  using enum ir::Transfer::Kind;
  const Slice source = op.input_slice(source_input);
  const int dimensions = op.input_tensor(window_input).logical->shape.size();
  const Slice remote =
      window_part(op, window_input, with_dimensions(op, source.box.extent, dimensions), false);
  const Value local = op.value_of(cast(op, source, remote.storage->type));
  finish(op, ir::Transfer{.kind = choice(op, "DIST_OP_ATTR.mode", "set", "add") ? kPutAdd : kPut,
                          .local = local.region,
                          .remote = Memory::region(remote),
                          .peer = peer_of(op)});
}

void lower_put(Lowering& op) { put(op, 1, 2); }
void lower_store(Lowering& op) { put(op, 0, 1); }

void lower_get(Lowering& op) {
  const Slice remote = window_part(op, 1, op.frame.valid(op.input_tensor(1)), false);
  const Extents extents = with_dimensions(op, remote.box.extent, op.output_shape(0).size());
  const bool converts = remote.storage->type != op.output_type(0);
  const Value result = op.output(0, extents);
  const Value local = converts ? op.temporary(remote.storage->type, extents) : result;
  const ir::Transfer get{ir::Transfer::Kind::kGet, local.region, Memory::region(remote), peer_of(op)};
  op.after = {op.writer.work(get, op.after)};
  if (converts) op.emit("cast", {local.region}, {result.region});
}

void lower_set(Lowering& op) {
  const bool signals = choice(op, "DIST_OP_ATTR.target", "data", "signal");
  const Slice window = window_part(op, 1, op.frame.valid(op.input_tensor(1)), signals);
  check_own_rank(op, window);
  ir::Region region = Memory::region(window);
  if (signals) {
    region.axes.resize(2);
    region.axes[1] = {op.algebra.constant(0), op.algebra.constant(window.storage->window->counters)};
  }
  finish(op, ir::Clear{region});
}

// A row has a counter for each tile of each view, and both count with the first dimension fastest. Until it
// is tiled, an operation stands for all the tiles of its view.
ir::Region counters_of(Lowering& op, const Slice& window) {
  const auto view = required(op.integers("DIST_OP_ATTR.view"), "DIST_OP_ATTR.view");
  const auto tile = required(op.integers("DIST_OP_ATTR.tile"), "DIST_OP_ATTR.tile");
  const auto is_size = [](int64_t size) { return size > 0 && size <= limits::kTensorBytes; };
  if (view.size() + 1 != window.box.offset.size() || tile.size() != view.size() ||
      !std::all_of(view.begin(), view.end(), is_size) || !std::all_of(tile.begin(), tile.end(), is_size)) {
    misfit("its view or tile does not fit its window");
  }

  Algebra& algebra = op.algebra;
  const auto apply = [&](ir::ExprKind kind, ExprId a, int64_t b) {
    return op.exprs().binary(kind, a, algebra.constant(b));
  };
  ExprId view_index = algebra.constant(0);
  ExprId tile_index = view_index;
  ExprId views = algebra.constant(1);
  ExprId tiles = views;
  for (size_t i = 0; i < view.size(); ++i) {
    const ExprId offset = window.box.offset[i + 1];
    const int64_t tiles_here = (view[i] + tile[i] - 1) / tile[i];
    view_index = algebra.add(view_index, algebra.mul(apply(ir::ExprKind::kDiv, offset, view[i]), views));
    if (tiles_here > 1) {
      const ExprId within = apply(ir::ExprKind::kDiv, apply(ir::ExprKind::kRem, offset, view[i]), tile[i]);
      tile_index = algebra.add(tile_index, algebra.mul(within, tiles));
    }
    views = algebra.mul(views, apply(ir::ExprKind::kDiv, window.storage->shape[i + 1], view[i]));
    tiles = algebra.mul(tiles, algebra.constant(tiles_here));
  }
  const ExprId first = algebra.mul(view_index, tiles);
  const ExprId one = algebra.constant(1);
  const ir::Axis column =
      op.has("owner_rank") ? ir::Axis{algebra.add(first, tile_index), one} : ir::Axis{first, tiles};
  return {.buffer = window.storage->buffer, .axes = {{window.box.offset[0], one}, column}};
}

Slice signal_window(Lowering& op) { return window_part(op, 1, op.frame.shape(op.input_tensor(1)), true); }

ExprId signal_value(Lowering& op) {
  return required(op.expression("DIST_OP_ATTR.value"), "DIST_OP_ATTR.value");
}

void lower_signal(Lowering& op) {
  const auto* word = op.operation.value_of<std::string>("DIST_OP_ATTR.pe");
  if (word != nullptr && *word != "all") throw UnsupportedForm(fmt::format("DIST_OP_ATTR.pe is '{}'", *word));
  finish(op, ir::Signal{.counters = counters_of(op, signal_window(op)),
                        .peer = word != nullptr ? ir::kNone : peer_of(op),
                        .set = choice(op, "DIST_OP_ATTR.mode", "add", "set"),
                        .value = signal_value(op)});
}

void lower_wait(Lowering& op) {
  const Slice window = signal_window(op);
  check_own_rank(op, window);
  finish(op, ir::Wait{.counters = counters_of(op, window),
                      .exact = choice(op, "DIST_OP_ATTR.cmp", "ge", "eq"),
                      .value = signal_value(op),
                      .reset = required(op.integer("DIST_OP_ATTR.clear"), "DIST_OP_ATTR.clear") != 0});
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
      {"SHMEM_LOAD", kMteIn, lower_get, kGet},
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
