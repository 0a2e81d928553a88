#include "frontend/pypto/lower/lowering.h"

#include <algorithm>

#include "frontend/pypto/lower/split_sums.h"

namespace flowverify::pypto {

Extents Value::extents() const {
  Extents result;
  for (const ir::Axis& axis : region.axes) {
    if (axis.extent != ir::kNone) result.push_back(axis.extent);
  }
  return result;
}

Lowering::Lowering(Part& part, const Operation& operation, Tokens after)
    : part(part),
      frame(part.frame),
      writer(frame.stage.writer),
      memory(frame.stage.memory),
      algebra(writer.algebra()),
      operation(operation),
      after(std::move(after)) {}

Tensor& Lowering::input_tensor(int index) const {
  if (index < 0 || index >= inputs()) misfit("it has only {} inputs", inputs());
  return frame.tensor(part, operation.inputs[index]);
}

Tensor& Lowering::output_tensor(int index) const {
  if (index < 0 || index >= outputs()) misfit("it has only {} outputs", outputs());
  return frame.tensor(part, operation.outputs[index]);
}

Extents Lowering::placement_offset(bool in_output) {
  const auto& placement = operation.placement;
  if (in_output && operation.target_offset) return algebra.constants(*operation.target_offset);
  if (!placement || placement->in_output != in_output) return {};
  Extents offset = part.values(placement->offset);
  // A transposing load can be given a view, whose offset its own then repeats.
  if (!placement->in_raw && opcode() != "TRANSPOSE_MOVEIN") return offset;
  const Extents& start = frame.offset(in_output ? output_tensor(0) : input_tensor(0));
  return start.size() == offset.size() ? algebra.sub(offset, start) : offset;
}

Extents Lowering::output_extents(const std::vector<TermId>& own) {
  Tensor& output = output_tensor(0);
  const auto stated = frame.stated_valid(output);
  Extents extents;
  for (size_t i = 0; i < stated.size(); ++i) {
    auto extent = own.size() == stated.size() ? part.value_if_known(own[i]) : std::nullopt;
    if (!extent) extent = stated[i];
    extents.push_back(extent ? *extent : frame.shape(output)[i]);
  }
  return extents;
}

Extents Lowering::moved_extents() {
  return output_extents(operation.placement ? operation.placement->valid : std::vector<TermId>());
}

// Tiling cuts each tile's valid extents to that tile, so larger ones do no harm until they belong to a tensor
// in a core's memory, or to one that a leaf addresses.
Extents Lowering::within_output(int index, Extents extents) {
  const LogicalTensor& output = *output_tensor(index).logical;
  const bool is_on_chip = output.memory != MemoryKind::kNotChosen && output.memory != MemoryKind::kGlobal;
  if (is_on_chip || part.function.graph_type == GraphType::kLeaf) return extents;
  for (int axis = 0; axis < output.shape.size() && axis < std::ssize(extents); ++axis) {
    if (output.shape[axis] >= 0)
      extents[axis] = algebra.min(extents[axis], algebra.constant(output.shape[axis]));
  }
  return extents;
}

Slice Lowering::input_slice(int index) {
  Tensor& tensor = input_tensor(index);
  return frame.slice(tensor, frame.valid(tensor));
}

void Lowering::assembled(const Extents& extents) {
  Tensor& output = output_tensor(0);
  output.valid.reset();
  const auto stated = frame.stated_valid(output);
  const bool is_open = std::any_of(stated.begin(), stated.end(), [](const auto& each) { return !each; });
  if (output.logical->valid.empty() || !is_open) {
    const Extents shape = frame.shape(output);
    frame.settle_valid(output, shape);
    // A computed result is cut to its shape, and that must still hold once tiling has made it an assembled
    // one. For example, a gather of fewer columns than its cache has states the cache's width.
    if (output.logical->memory != MemoryKind::kNotChosen) return;
    for (size_t i = 0; i < shape.size(); ++i) (*output.valid)[i] = algebra.min((*output.valid)[i], shape[i]);
    return;
  }

  Extents end = placement_offset(true);
  end.resize(extents.size(), algebra.constant(0));
  output.reach.resize(extents.size(), algebra.constant(0));
  for (size_t i = 0; i < extents.size(); ++i) {
    ExprId last = algebra.add(end[i], extents[i]);
    if (last != extents[i] && !algebra.proves_at_most(algebra.constant(1), extents[i])) {
      last = algebra.mul(last, exprs().binary(ir::ExprKind::kLess, algebra.constant(0), extents[i]));
    }
    output.reach[i] = algebra.max(output.reach[i], last);
  }
  frame.settle_valid(output, output.reach);
}

void Lowering::give_token() {
  Tensor& output = output_tensor(0);
  Storage& storage = *frame.home(output).storage;
  if (storage.buffer == ir::kNone) storage.is_token = true;
  frame.settle_valid(output, frame.shape(output));
  if (!storage.is_handed_over && !storage.is_taken_over) return;

  // A pass can put a token straight into its part of a slot, which earlier stages assembled it into.
  const Slice part = frame.slice(output, frame.shape(output));
  if (storage.is_token) return frame.stage.handovers.note_write(part);
  Storage& zeros = memory.create(storage.type, part.box.extent);
  zeros.is_token = true;
  memory.move(memory.whole(zeros), part, after);
}

void Lowering::follow_token(int index) {
  Tensor& token = input_tensor(index);
  if (token.home.storage != nullptr) memory.follow(frame.slice(token, frame.shape(token)), after);
}

Value Lowering::value_of(const Slice& slice) {
  const Slice real = memory.read(slice, after);
  if (real.storage->window && real.storage->window->counters > 0) misfit("a signal window is used as data");
  Value value{.region = Memory::region(real), .type = real.storage->type};
  for (const ExprId extent : real.box.extent) {
    value.shape.push_back(algebra.upper_bound(extent).value_or(ir::kUnknownSize));
  }
  return value;
}

bool Lowering::is_widened(const Tensor& operand) const {
  return will_be_widened(frame.stage.pending_casts, opcode(), Frame::declared_type(operand));
}

Value Lowering::widened_input(int index) {
  if (const std::optional<Slice>& unrounded = input_tensor(index).unrounded) return value_of(*unrounded);
  const Value narrow = value_of(input_slice(index));
  Value wide = temporary(DType::kF32, narrow.extents());
  emit("cast", {narrow.region}, {wide.region});
  return wide;
}

Slice Lowering::rounded(const Slice& wide, DType type) {
  Slice narrow = memory.temporary(type, wide.storage->shape);
  narrow.box = wide.box;
  emit("cast", {Memory::region(wide)}, {Memory::region(narrow)});
  return narrow;
}

DType Lowering::output_type(int index) const {
  const Tensor& tensor = output_tensor(index);
  return is_widened(tensor) ? DType::kF32 : Frame::declared_type(tensor);
}

Value Lowering::input(int index) {
  Tensor& tensor = input_tensor(index);
  if (index == 0 && operation.placement && !operation.placement->in_output) {
    // It reads its own tile of a tensor in global memory.
    Extents extents = frame.valid(tensor);
    const Extents offset = placement_offset(false);
    if (offset.size() != extents.size()) misfit("its offset does not fit its input");
    extents = algebra.sub(extents, offset);
    if (opcode() == "TRANSPOSE_MOVEIN") {
      // Its own valid extents are in the input's order at one stage, and in the output's at the next.
      const auto stated = stated_extents(0);
      extents = stated ? *stated : moved_extents();
      const auto axes = integers("op_attr_shape").value_or(std::vector<int64_t>());
      const auto is_axis = [&](int64_t axis) { return axis >= 0 && axis < std::ssize(extents); };
      if (axes.size() != 2 || !is_axis(axes[0]) || !is_axis(axes[1])) misfit("its axes do not fit its input");
      std::swap(extents[axes[0]], extents[axes[1]]);
    }
    return value_of(frame.slice(tensor, extents, offset));
  }
  Value value = is_widened(tensor) ? widened_input(index) : value_of(input_slice(index));
  value.shape = tensor.logical->shape;
  return value;
}

std::optional<Value> Lowering::input_before_transpose(int index) {
  const auto source = memory.read_before_transpose(input_slice(index), after);
  if (!source || source->box.extent.size() != 2) return std::nullopt;
  Value value = value_of(*source);
  const Dims& shape = input_tensor(index).logical->shape;
  value.shape = {shape[1], shape[0]};
  return value;
}

std::string_view Lowering::producer_of(int input) const {
  return frame.producer_of(input_tensor(input).logical->magic);
}

bool Lowering::is_read_by(int output, std::string_view opcode) const {
  return frame.is_read_by(output_tensor(output).logical->magic, opcode);
}

bool Lowering::has_offset(int input) {
  const Extents& offset = frame.offset(input_tensor(input));
  return offset != algebra.zeros(offset.size());
}

std::optional<int64_t> Lowering::neighbours_integer(std::string_view name) const {
  for (const Operation* neighbour :
       frame.neighbours(input_tensor(0).logical->magic, output_tensor(0).logical->magic)) {
    if (const auto* value = neighbour->value_of<int64_t>(name)) return *value;
  }
  return std::nullopt;
}

std::optional<Extents> Lowering::stated_extents(int index) {
  if (operation.placement && operation.placement->in_output) return std::nullopt;
  Extents extents;
  for (const auto stated : frame.stated_valid(output_tensor(index))) {
    if (!stated) return std::nullopt;
    extents.push_back(*stated);
  }
  return within_output(index, std::move(extents));
}

Value Lowering::output(int index, const Extents& extents) {
  return output_as(index, output_type(index), extents);
}

// A result gets a buffer of its own, and is moved from there. Padding and reuse then leave the program as it
// was.
Value Lowering::output_as(int index, DType type, const Extents& extents) {
  Tensor& tensor = output_tensor(index);
  if (!is_widened(tensor)) frame.retype(tensor, type);
  if (std::ssize(extents) != tensor.logical->shape.size()) {
    misfit("its result has {} dimensions, and its output {}", extents.size(), tensor.logical->shape.size());
  }
  const bool is_tile = index == 0 && operation.placement && operation.placement->in_output;
  Slice slice = memory.temporary(type, is_tile ? extents : frame.shape(tensor));
  slice.box.extent = extents;
  results_.push_back({index, slice});
  Value value = value_of(slice);
  if (!is_tile) value.shape = tensor.logical->shape;
  return value;
}

Value Lowering::output_over(int index, int input) {
  const Slice slice = memory.read(input_slice(input), after);
  if (slice.storage->type != output_type(index)) misfit("it changes an element type in place");
  slice.storage->written = true;
  results_.push_back({index, slice, true});
  Value value = value_of(slice);
  value.shape = input_tensor(input).logical->shape;
  return value;
}

Value Lowering::output_from(int index, int input) {
  const Value old = this->input(input);
  Value result = output(index, old.extents());
  emit("copy", {old.region}, {result.region});
  return result;
}

Value Lowering::output_part(const Extents& offset, const Extents& extents, const Extents& shape) {
  Tensor& tensor = output_tensor(0);
  Slice part = frame.slice(tensor, frame.shape(tensor), placement_offset(true));
  if (!shape.empty()) {
    if (part.box != Box{algebra.zeros(part.bounds().size()), part.bounds()}) {
      throw UnsupportedForm("its output is a part of a larger tensor");
    }
    const auto surplus =
        algebra.value_of(algebra.sub(algebra.product(shape), algebra.product(part.bounds())));
    if (surplus.value_or(0) != 0) misfit("the shape that it gives for its output has another size");
    part = {part.storage, shape, {algebra.zeros(shape.size()), shape}};
  }
  if (offset.size() != part.box.offset.size() || extents.size() != offset.size()) {
    misfit("its result has {} dimensions, and its output {}", extents.size(), part.box.offset.size());
  }
  part.box = {algebra.add(part.box.offset, offset), extents};
  const Slice slice = memory.temporary(part.storage->type, extents);
  results_.push_back({.slice = slice, .part = std::move(part)});
  return value_of(slice);
}

void Lowering::place(const Result& result) {
  Tensor& tensor = output_tensor(result.output);
  if (result.part) {
    frame.settle_valid(tensor, frame.shape(tensor));
    note_store(result.slice, *result.part);
    return memory.move(result.slice, *result.part, after);
  }
  Slice slice = result.slice;
  Extents offset;
  const bool is_tile = result.output == 0 && operation.placement && operation.placement->in_output;
  if (is_tile) {
    offset = placement_offset(true);
    assembled(slice.box.extent);
  } else {
    frame.settle_valid(tensor, slice.box.extent);
    if (result.overrules) tensor.valid = slice.box.extent;
    if (!result.in_place) {
      for (size_t i = 0; i < tensor.valid->size(); ++i) {
        (*tensor.valid)[i] = algebra.min((*tensor.valid)[i], slice.storage->shape[i]);
      }
      slice.box.extent = *tensor.valid;
    }
  }
  if (is_widened(tensor)) {
    tensor.unrounded = slice;
    slice = rounded(slice, Frame::declared_type(tensor));
  }
  const Slice target = frame.slice(tensor, slice.box.extent, offset);
  if (is_tile) note_store(slice, target);
  memory.move(slice, target, after);
}

void Lowering::finish() {
  for (const Result& result : results_) place(result);
  note_split_sum(*this);
}

Value Lowering::temporary(DType type, const Extents& extents) {
  return value_of(memory.temporary(type, extents));
}

Value Lowering::reshaped(const Value& value, const Extents& extents) {
  if (value.extents() == extents && value.region.axes.size() == extents.size()) return value;
  Value result = temporary(value.type, extents);
  emit("reshape", {value.region}, {result.region});
  return result;
}

void Lowering::emit(std::string_view name, std::vector<ir::Operand> inputs, std::vector<ir::Region> outputs,
                    ir::Attributes attributes) {
  after = {writer.compute(name, std::move(inputs), std::move(outputs), after, attributes)};
}

}  // namespace flowverify::pypto
