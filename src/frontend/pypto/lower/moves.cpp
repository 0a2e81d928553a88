// The opcodes that only move data: views, assembles, copies between memories and reshapes.

#include <algorithm>
#include <array>

#include "frontend/pypto/lower/lowering.h"
#include "frontend/pypto/lower/opcodes/cube.h"
#include "frontend/pypto/lower/split_sums.h"

namespace flowverify::pypto {
namespace {

constexpr int64_t kTransposingMode = 3;  // DN2NZ for a copy in, and NZ2DN for a copy out

bool is_transposing(Lowering& op) {
  if (const auto mode = op.integer("op_attr_copy_in_mode")) return mode == kTransposingMode;
  return op.integer("op_attr_l1_to_l0_transpose").value_or(0) != 0 || op.opcode() == "L1_TO_L0At" ||
         op.opcode() == "L1_TO_L0Bt";
}

// The operation that folds what is moved into what is there, if any.
std::optional<std::string_view> atomic_operation(Lowering& op) {
  static constexpr std::array<std::string_view, 3> kModes = {"atomic_add", "atomic_max", "atomic_min"};
  if (const auto mode = op.integer("op_attr_rmw_mode")) {
    if (*mode < 0 || *mode >= std::ssize(kModes)) {
      throw UnsupportedForm(fmt::format("op_attr_rmw_mode is {}", *mode));
    }
    return kModes[*mode];
  }
  return op.integer("op_attr_atomic_add").value_or(0) != 0 ? std::optional(kModes[0]) : std::nullopt;
}

// On its way out of the cube's accumulator, a product is rectified, scaled and narrowed.
Slice converted(Lowering& op, const Slice& from, DType type, const Extents& offset) {
  const bool leaves_cube = op.input_tensor(0).logical->memory == MemoryKind::kAccumulator;
  const bool has_epilogue = op.inputs() > 1 || op.integer("op_attr_relu_type").value_or(0) != 0;
  if (from.storage->type == type && !(leaves_cube && has_epilogue)) return from;

  const Value source = op.value_of(from);
  Slice result = op.memory.temporary(type, from.box.extent);
  if (!leaves_cube) {
    op.emit("cast", {source.region}, {Memory::region(result)});
    return result;
  }
  std::optional<Value> scales;
  if (op.inputs() > 1) {
    Slice row = op.input_slice(1);
    if (!row.box.offset.empty() && !offset.empty()) {
      row.box.offset.back() = op.algebra.add(row.box.offset.back(), offset.back());
      row.box.extent.back() = from.box.extent.back();
    }
    scales = op.value_of(row);
  }
  finish_product(op, source, scales, op.value_of(result));
  return result;
}

// Within one raw tensor nothing moves: the two tensors' own offsets say where they lie. A leaf's attributes
// there are those of just one of its calls, but anywhere else they must agree.
void check_in_place(Lowering& op, const Slice& from, const Slice& to) {
  if (op.part.function.graph_type == GraphType::kLeaf || from.box.offset.size() != to.box.offset.size())
    return;
  for (size_t i = 0; i < from.box.offset.size(); ++i) {
    const auto apart = op.algebra.value_of(op.algebra.sub(from.box.offset[i], to.box.offset[i]));
    if (apart.value_or(0) == 0) continue;
    misfit(
        "tensors {} and {} share storage, but lie {} apart from where its offset in dimension {} puts them",
        op.operation.inputs[0], op.operation.outputs[0], *apart, i);
  }
}

// Every tensor is kept in row-major order here, which is true to the device while a copy takes an argument
// for what it is.
void check_layout(Lowering& op, const Slice& slice) {
  const auto flag = op.integer("op_attr_is_nz");
  const std::optional<bool> nz = slice.storage->nz;
  if (flag && nz && *nz != (*flag != 0))
    throw UnsupportedForm(
        fmt::format("it takes {} for {}, which it is not", slice.storage->name, *nz ? "row-major" : "NZ"));
}

bool shares_raw_tensor(Lowering& op) {
  const Tensor& input = op.input_tensor(0);
  const Tensor& output = op.output_tensor(0);
  return input.raw().magic == output.raw().magic && input.raw().type == output.raw().type;
}

// The device fills the bias table from the start of a tile in L1, whatever offset it is given. A convolution
// loads just the bias that it needs into that tile, and yet gives its offset within the whole bias again.
bool takes_whole_bias_tile(Lowering& op) {
  return op.operation.placement && op.operation.placement->memory == MemoryKind::kBiasTable &&
         op.input_tensor(0).logical->shape == op.output_tensor(0).logical->shape &&
         op.neighbours_integer("isConv") == 1;
}

void extract(Lowering& op, const Extents& extents) {
  Tensor& input = op.input_tensor(0);
  Tensor& output = op.output_tensor(0);
  if (atomic_operation(op)) throw UnsupportedForm("it is atomic, but no copy out");
  if (shares_raw_tensor(op)) output.home = op.frame.home(input);
  op.frame.settle_valid(output, extents);

  const bool transposed = is_transposing(op);
  Extents source_extents = extents;
  if (transposed) {
    if (extents.size() < 2) misfit("it transposes a tensor that is no matrix");
    std::swap(source_extents[0], source_extents[1]);
  }
  const Extents offset = takes_whole_bias_tile(op) ? Extents() : op.placement_offset(false);
  const Slice from = op.frame.slice(input, source_extents, offset);
  const Slice to = op.frame.slice(output, extents);
  check_layout(op, from);
  if (shares_raw_tensor(op) && !transposed) return check_in_place(op, from, to);
  op.memory.move(converted(op, from, to.storage->type, offset), to, op.after, transposed);
}

void lower_bitcast(Lowering& op) {
  const Value from = op.input(0);
  Extents extents = from.extents();
  if (extents.empty()) misfit("its input has no dimensions");
  const ExprId bits = op.algebra.mul(extents.back(), op.algebra.constant(bits_of(from.type)));
  extents.back() =
      op.exprs().binary(ir::ExprKind::kDiv, bits, op.algebra.constant(bits_of(op.output_type(0))));

  op.emit("bitcast", {from.region}, {op.output(0, extents).region});
}

void lower_view(Lowering& op) {
  Tensor& output = op.output_tensor(0);
  const bool retypes = op.input_tensor(0).raw().type != output.raw().type;
  const bool converts = op.input_tensor(0).logical->memory == MemoryKind::kAccumulator ||
                        (op.operation.placement && op.operation.placement->memory == MemoryKind::kBiasTable);
  if (retypes && !converts) return lower_bitcast(op);
  extract(op, op.within_output(0, op.moved_extents()));
  output.valid = op.within_output(0, *output.valid);
}

void lower_copy_in(Lowering& op) { extract(op, op.moved_extents()); }

// The tensor graph keeps copies that nothing reads, until a pass removes them. Where two arguments are one
// memory, such a copy of one would race with a write to the other.
bool has_aliases(const ir::Program& program) {
  return std::ranges::any_of(program.arguments,
                             [](const ir::Argument& each) { return each.same_as != ir::kNone; });
}

void lower_assemble(Lowering& op) {
  if (op.integer("op_attr_copy_out_mode") == kTransposingMode)
    throw UnsupportedForm("it transposes its result");
  Tensor& output = op.output_tensor(0);
  Slice from = op.input_slice(0);
  if (shares_raw_tensor(op) && output.home.storage == nullptr) output.home = {from.storage, from.frame};
  const Slice to = op.frame.slice(output, from.box.extent, op.placement_offset(true));
  op.assembled(from.box.extent);
  if (has_aliases(op.writer.program) && op.frame.is_dead(output)) return;
  check_layout(op, to);
  if (shares_raw_tensor(op)) {
    op.note_store(from, from);
    return check_in_place(op, from, to);
  }

  from = converted(op, from, to.storage->type, {});
  const auto fold = atomic_operation(op);
  op.note_store(from, to, fold.has_value());
  if (!fold) return op.memory.move(from, to, op.after);
  start_split_sum(op, to);
  const Value addend = op.value_of(from);
  op.memory.open_for_writing(*to.storage);
  op.frame.stage.handovers.note_write(to);
  const ir::Region target = Memory::region(op.memory.locate(to, op.after));
  op.emit(*fold, {target, addend.region}, {target});
}

// Its second input is a view of the tensor to update, and its output is all of that tensor afterwards.
void lower_update(Lowering& op) {
  Tensor& output = op.output_tensor(0);
  const Slice from = op.input_slice(0);
  Tensor& view = op.input_tensor(1);
  Slice target = op.memory.read(op.frame.slice(view, op.frame.valid(view)), op.after);
  const Slice all = op.frame.slice(output, op.frame.shape(output));
  const Extents offset = op.placement_offset(true);
  if (target.bounds() != all.box.extent || target.storage->window || offset.size() != all.box.extent.size()) {
    throw UnsupportedForm("the tensor that it updates cannot be told from its view");
  }
  if (from.box.extent.size() != offset.size() || target.storage->type != all.storage->type) {
    misfit("its operands do not fit each other");
  }
  target.box = {offset, from.box.extent};
  const Value source = op.value_of(from);
  target.storage->written = true;
  op.emit("copy", {source.region}, {Memory::region(target)});
  op.frame.settle_valid(output, all.box.extent);
  target.box = {op.algebra.zeros(offset.size()), all.box.extent};
  op.memory.move(target, all, op.after);
}

void lower_whole_copy(Lowering& op) { extract(op, Extents(op.frame.valid(op.input_tensor(0)))); }

// Between two memories of a core. Its attribute has the declared shape, and no offset into the target.
void lower_local_copy(Lowering& op) {
  Tensor& input = op.input_tensor(0);
  Tensor& output = op.output_tensor(0);
  const Extents offset = op.placement_offset(false);
  Extents extents = op.frame.valid(input);
  const Extents from = op.frame.shape(input);
  const Extents to = op.frame.shape(output);
  if (offset.size() != extents.size() || to.size() != extents.size())
    misfit("its operands differ in dimensions");
  for (size_t i = 0; i < extents.size(); ++i) {
    if (!op.algebra.proves_at_most(to[i], from[i])) {
      if (op.operation.target_offset) return lower_assemble(op);
      const std::string& shown_by = op.frame.stage.missing.target_offsets;
      throw UnsupportedForm(
          "it fills part of a larger tile, at an offset that PyPTO does not dump" +
          (shown_by.empty() ? "" : fmt::format("; record the stage {} too, which shows it", shown_by)));
    }
    extents[i] = op.algebra.clamp(op.algebra.sub(extents[i], offset[i]), to[i]);
  }
  extract(op, extents);
}

// Each of the two vector cores gets one half of a product. The device's instruction for this takes no ReLU
// and no scale, so those attributes have no effect.
void lower_split_copy(Lowering& op) {
  Tensor& input = op.input_tensor(0);
  const Extents whole = op.frame.shape(input);
  Extents offset = op.algebra.zeros(whole.size());
  for (const int half : {0, 1}) {
    Tensor& output = op.output_tensor(half);
    const Extents shape = op.frame.shape(output);
    if (shape.size() != whole.size()) misfit("its operands differ in dimensions");
    Extents extents = op.algebra.sub(op.frame.valid(input), offset);
    for (size_t i = 0; i < shape.size(); ++i) extents[i] = op.algebra.clamp(extents[i], shape[i]);
    op.frame.settle_valid(output, extents);
    const Slice to = op.frame.slice(output, extents);
    if (op.frame.home(input).storage->type != to.storage->type) misfit("it changes an element type");
    op.memory.move(op.frame.slice(input, extents, offset), to, op.after);
    offset = op.algebra.sub(whole, shape);
  }
}

// The valid elements stay valid if there are as many on both sides. Otherwise padding moves with them.
void lower_reshape(Lowering& op) {
  Tensor& input = op.input_tensor(0);
  Tensor& output = op.output_tensor(0);
  Extents from = op.frame.valid(input);
  const auto* own = op.operation.value_of<Attribute::Expressions>("op_attr_validShape");
  op.frame.settle_valid(output, op.output_extents(own == nullptr ? std::vector<TermId>() : own->terms));
  Extents to = op.frame.valid(output);

  const Home& home = op.frame.home(output);
  if (home.storage->type != op.frame.home(input).storage->type) misfit("it changes an element type");
  const bool shared = home.storage == op.frame.home(input).storage;
  if (shared &&
      input.raw().owner.value_or(input.raw().magic) == output.raw().owner.value_or(output.raw().magic)) {
    return;
  }

  const ExprId count = op.algebra.product(from);
  if (count != op.algebra.product(to)) {
    const ExprId same = op.exprs().binary(ir::ExprKind::kEqual, count, op.algebra.product(to));
    const auto choose = [&](Extents& extents, const Extents& shape) {
      for (size_t i = 0; i < extents.size(); ++i) {
        if (extents[i] == shape[i]) continue;
        const ExprId chosen = op.exprs().make({ir::ExprKind::kSelect, same, extents[i], shape[i]});
        extents[i] = op.algebra.min(chosen, shape[i]);
      }
    };
    choose(from, op.frame.shape(input));
    choose(to, op.frame.shape(output));
  }
  const Slice source = op.memory.reshape(op.frame.slice(input, from), to, op.after);
  op.memory.move(source, op.frame.slice(output, to), op.after);
}

void lower_nop(Lowering& op) {
  for (int input = 0; input < op.inputs(); ++input) op.follow_token(input);
  op.give_token();
}

}  // namespace

std::span<const StructuralOpcode> move_opcodes() {
  using enum ir::Pipe;
  // Layouts and tile sizes within a core change no value.
  static const std::vector<std::string_view> kMove = {
      "dassemble",
      "parallel",
      "op_attr_atomic_add",
      "op_attr_copy_in_l1_k_index",
      "op_attr_copy_in_l1_padding_mode",
      "op_attr_copy_in_mode",
      "op_attr_copy_out_mode",
      "op_attr_curH",
      "op_attr_curW",
      "op_attr_inner_value",
      "op_attr_is_mx",
      "op_attr_is_nz",
      "op_attr_l1_to_l0_offset",
      "op_attr_l1_to_l0_tile",
      "op_attr_l1_to_l0_transpose",
      "op_attr_local_copy_local_mode",
      "op_attr_outer_value",
      "op_attr_relu_type",
      "op_attr_rmw_mode",
      "op_attr_scale_value",
      "op_attr_vector_quant_flag",
  };
  static const std::vector<StructuralOpcode> kRows = {
      {"VIEW", kScalar, lower_view, kMove},
      {"SLICE", kScalar, lower_view, kMove},
      {"VIEW_TYPE", kScalar, lower_view, kMove},
      {"ASSEMBLE", kScalar, lower_assemble, kMove},
      {"ASSEMBLE_SSA", kScalar, lower_update, {"parallel"}},
      {"CONTRACT", kScalar, lower_assemble, kMove},
      {"ATOMIC_RMW", kMteOut, lower_assemble, kMove},
      {"COPY_IN", kMteIn, lower_copy_in, kMove},
      {"RESHAPE_COPY_IN", kMteIn, lower_copy_in, kMove},
      {"L1_RESHAPE_COPY_IN", kMteIn, lower_copy_in, kMove},
      {"L1_COPY_IN_A_SCALE", kMteIn, lower_copy_in, kMove},
      {"L1_COPY_IN_B_SCALE", kMteIn, lower_copy_in, kMove},
      {"COPY_OUT", kMteOut, lower_assemble, kMove},
      {"RESHAPE_COPY_OUT", kMteOut, lower_assemble, kMove},
      {"L0C_RESHAPE_COPY_OUT", kMteOut, lower_assemble, kMove},
      {"L1_TO_L0A", kMte1, lower_copy_in, kMove},
      {"L1_TO_L0B", kMte1, lower_copy_in, kMove},
      {"L1_TO_L0At", kMte1, lower_copy_in, kMove},
      {"L1_TO_L0Bt", kMte1, lower_copy_in, kMove},
      {"L1_TO_L0A_SCALE", kMte1, lower_copy_in, kMove},
      {"L1_TO_L0B_SCALE", kMte1, lower_copy_in, kMove},
      {"L1_TO_BT", kMte1, lower_copy_in, kMove},
      {"FIX_COPY_IN_QUANT_PRE", kMte1, lower_copy_in, kMove},
      {"L0C_COPY_L1", kMte1, lower_local_copy, kMove},
      {"L0C_COPY_UB", kMte1, lower_local_copy, kMove},
      {"L0C_COPY_UB_DUAL_DST",
       kFix,
       lower_split_copy,
       {"op_attr_splitMN", "op_attr_relu_type", "op_attr_scale_value"}},
      {"UB_COPY_L1", kMte1, lower_local_copy, kMove},
      {"UB_COPY_L1_ND", kMte1, lower_whole_copy, kMove},
      {"UB_COPY_ND2NZ", kVector, lower_whole_copy, kMove},
      {"UB_TO_UB", kVector, lower_whole_copy, {}},
      {"REGISTER_COPY", kVector, lower_whole_copy, {}},
      {"CONVERT", kVector, lower_whole_copy, {}},
      {"HUB", kVector, lower_whole_copy, {}},
      {"RESHAPE", kScalar, lower_reshape, {"op_attr_isInplace", "op_attr_validShape", "reshape", "isConv"}},
      {"NOP", kScalar, lower_nop, {}},
  };
  return kRows;
}

}  // namespace flowverify::pypto
