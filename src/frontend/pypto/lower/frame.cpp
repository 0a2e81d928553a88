#include "frontend/pypto/lower/frame.h"

#include <algorithm>
#include <iterator>

#include "frontend/pypto/lower/opcodes/table.h"
#include "frontend/pypto/lower/overlaid_raws.h"

namespace flowverify::pypto {

ExprId Part::value(TermId term) { return lower(frame.stage, function.terms, term, *this); }

Extents Part::values(const std::vector<TermId>& terms) {
  Extents result;
  for (const TermId term : terms) result.push_back(value(term));
  return result;
}

std::optional<ExprId> Part::value_if_known(TermId term) {
  return lower_if_known(frame.stage, function.terms, term, *this);
}

Tokens& Part::after(Magic magic) { return (magic < 0 ? after_tokens_ : frame.after_tensors)[magic]; }

const Port* Part::port_at(PortRead port) const {
  const std::vector<Port>& ports = port.outcast ? function.outcasts : function.incasts;
  return port.position >= 0 && port.position < std::ssize(ports) ? &ports[port.position] : nullptr;
}

std::vector<Magic> Part::reads(const Operation& operation) const {
  std::vector<Magic> result = operation.inputs;
  result.insert(result.end(), operation.tokens_in.begin(), operation.tokens_in.end());
  const auto scan = [&](TermId first, TermId end) {
    for (TermId term = first; term < end; ++term) {
      const auto read = function.terms.port_read(term);
      if (const Port* port = read ? port_at(*read) : nullptr) result.push_back(port->tensor);
    }
  };
  scan(operation.first_term, operation.end_term);
  for (const Magic output : operation.outputs) {
    const LogicalTensor* tensor = function.tensor(output);
    if (tensor == nullptr) continue;
    for (const TermId term : tensor->offset) scan(term, function.terms[term].end);
    for (const TermId term : tensor->valid) scan(term, function.terms[term].end);
  }
  return result;
}

std::pair<Part*, TermId> Part::passed_or(TermId own) {
  std::vector<TermId> passed;
  if (call_ != nullptr) {
    std::copy_if(
        call_->arguments.begin(), call_->arguments.end(), std::back_inserter(passed),
        [&](TermId term) { return caller_->function.terms.callee(term) == function.terms.callee(own); });
  }
  return passed.size() == 1 ? std::pair(caller_, passed[0]) : std::pair(this, own);
}

ExprId Part::parameter(int64_t position) {
  if (call_ == nullptr) return Symbols::parameter(position);
  if (position < 0 || position >= std::ssize(call_->arguments)) {
    misfit("it reads parameter {} of a call that has {}", position, call_->arguments.size());
  }
  return caller_->value(call_->arguments[position]);
}

ExprId Part::first_element(PortRead port) {
  const Port* found = port_at(port);
  if (found == nullptr) misfit("a scalar is read from a tensor that the function lacks");
  Algebra& algebra = frame.stage.writer.algebra();
  Tensor& tensor = frame.tensor(*this, found->tensor);
  if (tensor.home.storage == nullptr) misfit("a scalar is read from a tensor that is not there");

  Tokens after = this->after(found->tensor);
  const Extents ones(tensor.logical->shape.size(), algebra.constant(1));
  Slice element = frame.stage.memory.read(frame.slice(tensor, ones), after);
  if (element.storage->window) throw UnsupportedForm("a scalar is read from a window");
  if (!element.frame_in_buffer().empty()) {
    const Slice copy = frame.stage.memory.temporary(element.storage->type, ones);
    frame.stage.memory.move(element, copy, after);
    element = copy;
  }
  const ExprId load = algebra.exprs().load(element.storage->buffer, element.box.offset);
  frame.stage.writer.guard_load(load, std::move(after));
  return load;
}

std::optional<ExprId> Part::valid_extent(Magic tensor, int64_t axis) {
  const Tensor* found = frame.find(tensor);
  if (found == nullptr || !found->valid || axis < 0 || axis >= std::ssize(*found->valid)) return std::nullopt;
  return (*found->valid)[axis];
}

Frame::Family* Frame::family_of(const Function& function, Magic tensor) {
  const LogicalTensor* logical = function.tensor(tensor);
  if (logical == nullptr) return nullptr;
  const RawTensor& raw = function.raws[logical->raw];
  return &families_[raw.owner.value_or(raw.magic)];
}

Part& Frame::add_part(const Function& function, Part* caller, const Operation* call) {
  stage.writer.charge(function.operations.size() + function.incasts.size() + function.outcasts.size());
  const auto note_if_partial = [&](Magic magic) {
    const LogicalTensor* tensor = function.tensor(magic);
    if (tensor == nullptr || tensor->memory != MemoryKind::kGlobal) return;
    const RawTensor& raw = function.raws[tensor->raw];
    if (!(tensor->shape == raw.shape)) reshaped_in_part_.insert(raw.magic);
  };
  for (const Operation& operation : function.operations) {
    for (const Magic input : operation.inputs) {
      consumers_.emplace(input, &operation);
      if (Family* family = family_of(function, input)) ++family->readers;
    }
    if (operation.opcode.ends_with("_ALLOC")) continue;
    for (const Magic output : operation.outputs) producers_.emplace(output, &operation);
    if (operation.opcode != "RESHAPE" && operation.opcode != "CALL") continue;
    std::for_each(operation.inputs.begin(), operation.inputs.end(), note_if_partial);
    std::for_each(operation.outputs.begin(), operation.outputs.end(), note_if_partial);
  }
  for (const Magic raw : overlaid_raws(function)) overlaid_.insert(raw);
  return parts_.emplace_back(*this, function, caller, call);
}

Tensor& Frame::tensor(Part& part, Magic magic) {
  if (const auto known = tensors_.find(magic); known != tensors_.end()) return known->second;
  const LogicalTensor* logical = part.function.tensor(magic);
  if (logical == nullptr) {
    throw GraphFault(FindingKind::kUninitializedRead, fmt::format("there is no tensor {}", magic));
  }
  return tensors_[magic] = {.logical = logical, .part = &part};
}

const Tensor* Frame::find(Magic magic) const {
  const auto known = tensors_.find(magic);
  return known == tensors_.end() ? nullptr : &known->second;
}

void Frame::retype(Tensor& tensor, DType type) {
  if (home(tensor).storage->type == type) return;
  if (tensor.outlives_frame) misfit("its result has another element type than its tensor");
  tensor.home = {&stage.memory.create(type, raw_shape(tensor))};
}

const Extents& Frame::offset(Tensor& tensor) {
  home(tensor);
  if (!tensor.offset) tensor.offset = tensor.part->values(tensor.logical->offset);
  return *tensor.offset;
}

DType Frame::declared_type(const Tensor& tensor) {
  const auto type = element_type(tensor.raw().type);
  if (!type) throw UnsupportedForm(fmt::format("the element type {} is not known", tensor.raw().type));
  return *type;
}

std::vector<std::optional<ExprId>> Frame::stated_valid(Tensor& tensor) {
  const LogicalTensor& logical = *tensor.logical;
  std::vector<std::optional<ExprId>> result(logical.shape.size());
  if (logical.valid.size() != result.size()) return result;
  for (size_t i = 0; i < result.size(); ++i) result[i] = tensor.part->value_if_known(logical.valid[i]);
  return result;
}

// A size of -1 is what `count` elements leave for it, or else the tensor's valid extent.
Extents Frame::resolved(const Dims& declared, Tensor& tensor, std::optional<ExprId> count) {
  Algebra& algebra = stage.writer.algebra();
  Extents shape;
  for (const int64_t size : declared) shape.push_back(algebra.constant(size < 0 ? 1 : size));
  const auto unknown = std::count(declared.begin(), declared.end(), -1);
  if (unknown == 0) return shape;

  const ExprId known = algebra.product(shape);
  const auto stated = stated_valid(tensor);
  for (int axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis] >= 0) continue;
    if (count && unknown == 1) {
      shape[axis] = algebra.exprs().binary(ir::ExprKind::kDiv, *count, known);
    } else if (std::ssize(stated) == declared.size() && stated[axis]) {
      shape[axis] = *stated[axis];
    } else if (tensor.valid && std::ssize(*tensor.valid) == declared.size()) {
      shape[axis] = (*tensor.valid)[axis];
    } else {
      throw UnsupportedForm(fmt::format("the size of tensor {} is not recorded", tensor.logical->magic));
    }
  }
  return shape;
}

Extents Frame::raw_shape(Tensor& tensor) { return resolved(tensor.raw().shape, tensor); }

Extents Frame::shape(Tensor& tensor) {
  if (tensor.shape) return *tensor.shape;
  const Dims& declared = tensor.logical->shape;
  const Home& where = tensor.home;
  const bool is_open = std::find(declared.begin(), declared.end(), -1) != declared.end();
  if (is_open && where.storage != nullptr && declared == tensor.raw().shape) {
    const Extents& bounds = where.frame.empty() ? where.storage->shape : where.frame;
    if (std::ssize(bounds) == declared.size()) return bounds;
  }
  return resolved(declared, tensor);
}

void Frame::settle_valid(Tensor& tensor, const Extents& found) {
  if (std::ssize(found) != tensor.logical->shape.size()) {
    misfit("it gives {} dimensions to a tensor that has {}", found.size(), tensor.logical->shape.size());
  }
  tensor.valid.reset();  // a leaf states a tensor's valid extents by their own symbols
  const auto stated = stated_valid(tensor);
  tensor.valid = found;
  for (size_t i = 0; i < found.size(); ++i) (*tensor.valid)[i] = stated[i].value_or(found[i]);
}

const Extents& Frame::valid(Tensor& tensor) {
  if (!tensor.valid) settle_valid(tensor, shape(tensor));
  return *tensor.valid;
}

void Frame::bind(Tensor& tensor, Home home) {
  homes_.try_emplace(tensor.raw().magic, home);
  tensor.home = std::move(home);
  tensor.outlives_frame = true;
}

Home Frame::home_in(Storage& storage, Tensor& tensor) {
  Algebra& algebra = stage.writer.algebra();
  const Dims& declared = tensor.raw().shape;
  const auto agrees = [&](int64_t size, ExprId real) {
    return size < 0 || algebra.value_of(real).value_or(size) == size;
  };
  if (std::equal(declared.begin(), declared.end(), storage.shape.begin(), storage.shape.end(), agrees)) {
    return {&storage};
  }
  if (declared.empty()) misfit("a tensor with no dimensions is taken for a larger one");
  return {&storage, resolved(declared, tensor, algebra.product(storage.shape))};
}

// Most reshapes are lowered as moves. But a pass may fold the view before one, or the assemble after it, into
// the offsets of copies, and then only the memory that the two raw tensors share connects them.
std::optional<Home> Frame::shared_home(Tensor& tensor) {
  const RawTensor& raw = tensor.raw();
  if (!raw.owner || raw.owner == raw.magic || !reshaped_in_part_.contains(raw.magic)) return std::nullopt;
  const RawTensor* owner = tensor.part->function.raw(*raw.owner);
  if (owner == nullptr || owner->type != raw.type) return std::nullopt;
  if (!homes_.contains(owner->magic)) {
    Storage& storage = stage.memory.create(declared_type(tensor), resolved(owner->shape, tensor));
    homes_[owner->magic] = {&storage};
  }
  return home_in(*homes_[owner->magic].storage, tensor);
}

const Home* Frame::bound_home(const Tensor& tensor) const {
  const auto known = homes_.find(tensor.raw().magic);
  return known == homes_.end() ? nullptr : &known->second;
}

const Home& Frame::home(Tensor& tensor) {
  if (tensor.home.storage != nullptr) return tensor.home;
  const RawTensor& raw = tensor.raw();
  if (const Home* known = bound_home(tensor)) return tensor.home = *known;
  if (auto shared = shared_home(tensor)) return tensor.home = homes_[raw.magic] = std::move(*shared);

  Storage& storage = stage.memory.create(declared_type(tensor), raw_shape(tensor));
  storage.is_overlaid = overlaid_.contains(raw.magic);
  const MemoryKind memory = tensor.logical->memory;
  storage.is_on_chip = memory != MemoryKind::kGlobal && memory != MemoryKind::kNotChosen;
  families_[raw.owner.value_or(raw.magic)].own.push_back(&storage);
  return tensor.home = homes_[raw.magic] = {&storage};
}

Slice Frame::slice(Tensor& tensor, Extents extents, const Extents& offset) {
  const Home& where = home(tensor);
  Slice result{where.storage, where.frame, {this->offset(tensor), std::move(extents)}};
  const size_t dimensions = result.bounds().size();
  if (result.box.offset.size() != dimensions || result.box.extent.size() != dimensions ||
      (!offset.empty() && offset.size() != dimensions)) {
    misfit("tensor {} is addressed with another number of dimensions than its {}", tensor.logical->magic,
           dimensions);
  }
  if (!offset.empty()) result.box.offset = stage.writer.algebra().add(result.box.offset, offset);
  return result;
}

std::string_view Frame::producer_of(Magic tensor) const {
  const auto producer = producers_.find(tensor);
  return producer == producers_.end() ? std::string_view() : producer->second->opcode;
}

bool Frame::is_read_by(Magic tensor, std::string_view opcode) const {
  const auto [begin, end] = consumers_.equal_range(tensor);
  return std::any_of(begin, end, [&](const auto& entry) { return entry.second->opcode == opcode; });
}

std::vector<const Operation*> Frame::neighbours(Magic made, Magic read) const {
  std::vector<const Operation*> result;
  if (const auto producer = producers_.find(made); producer != producers_.end()) {
    result.push_back(producer->second);
  }
  const auto [begin, end] = consumers_.equal_range(read);
  for (auto consumer = begin; consumer != end; ++consumer) result.push_back(consumer->second);
  return result;
}

bool Frame::is_dead(Tensor& tensor) {
  const Storage* storage = home(tensor).storage;
  const Family* family = family_of(tensor.part->function, tensor.logical->magic);
  return family != nullptr && family->readers == 0 && std::ranges::count(family->own, storage) > 0;
}

void Frame::retire(Part& part, const Operation& operation) {
  const auto settle = [&](Magic tensor, int reads) {
    Family* family = family_of(part.function, tensor);
    if (family == nullptr || (family->readers -= reads) > 0) return;
    for (Storage* storage : family->own) Memory::release(*storage);
  };
  for (const Magic input : operation.inputs) settle(input, 1);
  for (const Magic output : operation.outputs) settle(output, 0);
}

}  // namespace flowverify::pypto
