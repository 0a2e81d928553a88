// How a journal answers for a cell.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "compare/history/journal.h"

namespace flowverify::compare {
namespace {

int64_t bytes_of(DType type) { return static_cast<int64_t>(size_of(type)); }

int64_t element_at_position(const interp::Elements& elements, int64_t position) {
  const Dims index = unravel(position, elements.shape);
  return std::inner_product(index.begin(), index.end(), elements.strides.begin(), elements.first);
}

// Nothing if the bytes end before the number does.
std::optional<double> number_in(std::span<const std::byte> bytes, int64_t byte, DType type) {
  if (byte + bytes_of(type) > std::ssize(bytes)) return std::nullopt;
  uint64_t aligned = 0;
  std::memcpy(&aligned, bytes.data() + byte, size_of(type));
  return load_double(reinterpret_cast<const std::byte*>(&aligned), type);
}

std::optional<double> number_in(uint64_t bits, DType type) {
  return number_in(std::as_bytes(std::span(&bits, 1)), 0, type);
}

// Takes the cell to be a whole number of that type.
void retype(Cell& cell, DType type) {
  cell.byte -= cell.byte % bytes_of(type);
  cell.type = type;
}

}  // namespace

int Journal::argument_in(ir::BufferId buffer) const {
  const auto found = std::ranges::find(program_.arguments, buffer, &ir::Argument::buffer);
  return found == program_.arguments.end() ? ir::kNone : static_cast<int>(found - program_.arguments.begin());
}

// The row-major position of the element in the patch, if it is there.
std::optional<int64_t> Journal::position_in(const Patch& patch, int64_t element) {
  --limits_.looks;
  if (element < patch.first || element > patch.last) return std::nullopt;
  limits_.looks -= patch.axes;
  const interp::Elements elements = elements_of(patch);
  Dims axes = Dims::filled(patch.axes, 0);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater<>(), [&](int64_t axis) { return elements.strides[axis]; });
  const Dims steps = dense_strides(elements.shape);
  int64_t rest = element - patch.first;
  int64_t position = 0;
  for (const int64_t axis : axes) {
    if (elements.strides[axis] == 0) continue;
    const int64_t index = std::min(rest / elements.strides[axis], elements.shape[axis] - 1);
    rest -= index * elements.strides[axis];
    position += index * steps[axis];
  }
  return rest == 0 ? std::optional(position) : std::nullopt;
}

// The cell of a store that a read took. The read must have a store.
Cell Journal::cell_behind(const Cell& cell) const {
  const Read& read = reads_[cell.read];
  const int64_t size = bytes_of(read.type);
  int64_t position = cell.byte / size;
  if (read.part.axes != ir::kNone) position = element_at_position(elements_of(read.part), position);
  return {.memory = stores_[read.store].memory,
          .byte = element_at_position(elements_of(read.where), position) * size + cell.byte % size,
          .time = read.time,
          .type = cell.type,
          .in_detail = cell.in_detail};
}

Link Journal::link_of(const Cell& cell) {
  Link unknown{.cell = cell, .is_whole = false};
  if (cell.read != ir::kNone) {
    const Read& read = reads_[cell.read];
    if (read.store != ir::kNone) return link_in_store(stores_[read.store], cell_behind(cell));
    if (read.values == ir::kNone || read.where.axes > 0) return unknown;
    return {
        .kind = Link::Kind::kConstant, .cell = cell, .value = number_in(indices_, read.values, read.type)};
  }
  const auto known = store_numbers_.find(cell.memory);
  if (known == store_numbers_.end() || (is_full_ && cell.time > std::ssize(writes_))) return unknown;
  const Store& store = stores_[known->second];
  return cell.byte / bytes_of(store.type) > store.all.last ? unknown : link_in_store(store, cell);
}

Link Journal::link_in_store(const Store& store, Cell cell) {
  const int64_t element = cell.byte / bytes_of(store.type);
  for (auto next = std::ranges::lower_bound(store.writes, cell.time); next != store.writes.begin();) {
    if (limits_.looks < 0) return {.cell = cell, .is_whole = false};
    const int32_t number = *--next;
    const Write& write = writes_[number];
    const std::optional<int64_t> position = position_in(write.where, element);
    if (!position) continue;
    Link link{.cell = {store.memory, ir::kNone, cell.byte, number + 1, cell.type},
              .actor = write.source.actor};
    add_operands(store, write, *position, link);
    if (is_left_in_place(link)) continue;
    add_value(store, number, *position - (element - link.cell.byte / bytes_of(store.type)), link);
    add_name(store, link);
    if (cell.in_detail) {
      link.was_read = was_read(store, element, number + 1, cell.time);
      link.extent = extent_of(store, write.where);
    }
    return link;
  }
  return link_of_start(store, cell);
}

// Whether an update in place has only kept what the cell held.
bool Journal::is_left_in_place(const Link& link) const {
  if (link.kind != Link::Kind::kMove || link.operation == ir::kNone ||
      !ir::operation(link.operation).indexing)
    return false;
  const Cell& from = link.operands.front().cell;
  if (reads_[from.read].store == ir::kNone) return false;
  const Cell behind = cell_behind(from);
  return behind.memory == link.cell.memory && behind.byte == link.cell.byte;
}

Link Journal::link_of_start(const Store& store, const Cell& cell) {
  Link link{.cell = {store.memory, ir::kNone, cell.byte, 0, cell.type}};
  const int argument = argument_in(store.memory.buffer);
  if (argument != ir::kNone && store.memory.instance < std::ssize(inputs_) &&
      program_.arguments[argument].role != ir::Argument::Role::kOut) {
    const View& input = inputs_[store.memory.instance][argument].view;
    link.kind = Link::Kind::kInput;
    link.value = number_in({input.data, input.count() * size_of(input.type)}, cell.byte, cell.type);
  } else if (store.fill) {
    link.kind = Link::Kind::kFill;
    if (*store.fill != 0) retype(link.cell, store.type);
    link.value = number_in(*store.fill, link.cell.type);
  } else {
    link.kind = Link::Kind::kUnwritten;
    link.value = 0;
    link.is_unwritten = true;
  }
  add_name(store, link);
  if (cell.in_detail && !is_full_) add_neighbours(store, cell.time, link);
  return link;
}

void Journal::add_operands(const Store& store, const Write& write, int64_t position, Link& link) {
  if (write.is_computed) return add_computed_operands(store, write, position, link);
  const int64_t size = bytes_of(store.type);
  const int64_t shift =
      position * size - link.cell.byte / size * size;  // from the store's bytes to the write's
  link.kind = Link::Kind::kMove;
  link.operation = write.fold;
  if (write.fold != ir::kNone) {
    link.kind = ir::operation(write.fold).name == "add" ? Link::Kind::kSum : Link::Kind::kOperation;
    retype(link.cell, write.lanes);
    link.operands.push_back({link.cell});
    --link.operands.back().cell.time;
  }
  if (write.source.number != ir::kNone) {
    link.operands.push_back({{.memory = {.owner = write.source.rank},
                              .read = write.source.number,
                              .byte = link.cell.byte + shift,
                              .type = link.cell.type}});
  } else if (write.source.rank != ir::kNone && write.fold == ir::kNone) {
    link.kind = Link::Kind::kConstant;
  } else {
    link.kind = Link::Kind::kOperation;
    link.is_whole = false;
  }
}

void Journal::add_computed_operands(const Store& store, const Write& write, int64_t position, Link& link) {
  const auto& compute = std::get<ir::Compute>(program_.statements[link.actor.statement].action);
  const ir::Operation& operation = ir::operation(compute.operation);
  const int64_t within = link.cell.byte % bytes_of(store.type);
  const auto cell_of_input = [&](size_t input, int64_t byte, DType type) {
    return Cell{.memory = {.owner = rank_},
                .read = write.source.number + static_cast<int32_t>(input),
                .byte = byte,
                .type = type};
  };
  link.operation = compute.operation;
  link.kind = Link::Kind::kMove;
  if (operation.name == "bitcast")
    return link.operands.push_back(
        {cell_of_input(0, position * bytes_of(store.type) + within, link.cell.type)});

  std::vector<View> inputs;
  for (const Read& read : std::span(reads_).subspan(write.source.number, compute.inputs.size())) {
    std::byte* data = read.values == ir::kNone ? nullptr : indices_.data() + read.values;
    inputs.push_back(dense_view(data, read.type, elements_of(read.where).shape));
    if (data != nullptr && operation.indexing) limits_.looks -= inputs.back().count();
  }
  const Recipe recipe =
      recipe_of(operation, compute.attributes, inputs, elements_of(write.where).shape, position);
  const bool keeps_bits =
      recipe.kind == Recipe::Kind::kCopy && inputs[recipe.operands.front().input].type == store.type;
  if (!keeps_bits) retype(link.cell, store.type);
  if (recipe.kind == Recipe::Kind::kSum) link.kind = Link::Kind::kSum;
  if (recipe.kind == Recipe::Kind::kOther) link.kind = Link::Kind::kOperation;
  link.is_whole = recipe.is_whole;
  for (const auto& [input, at, part] : recipe.operands) {
    const DType type = inputs[input].type;
    const bool is_copied = keeps_bits && part == Part::kValue;
    link.operands.push_back({cell_of_input(input, at * bytes_of(type) + (is_copied ? within : 0),
                                           is_copied ? link.cell.type : type),
                             part});
  }
}

void Journal::add_value(const Store& store, int32_t write, int64_t position, Link& link) {
  if (position < 0) return;
  const Write& kept = writes_[write];
  const int64_t size = bytes_of(store.type);
  const int64_t byte = position * size + link.cell.byte % size;
  if (kept.values != ir::kNone) {
    const int64_t bytes = elements_of(kept.where).shape.product() * size;
    link.value = number_in(std::span(values_).subspan(kept.values, bytes), byte, link.cell.type);
    link.is_unwritten = kept.marks != ir::kNone && values_[kept.marks + position] != std::byte{0};
  } else if (const std::optional<Sample>& sample = samples_[{write, byte}]) {
    link.value = number_in(sample->bits, link.cell.type);
    link.is_unwritten = sample->is_unwritten;
  }
}

void Journal::add_name(const Store& store, Link& link) const {
  const ir::Buffer& buffer = program_.buffers[store.memory.buffer];
  std::vector<trace::Interval> box;
  for (const int64_t index : unravel(link.cell.byte / bytes_of(store.type), elements_of(store.all).shape))
    box.push_back({index, 1});
  link.name = trace::describe_elements(buffer, box);
  link.is_public = buffer.kind != ir::Buffer::Kind::kLocal || argument_in(store.memory.buffer) != ir::kNone;
}

std::string Journal::extent_of(const Store& store, const Patch& patch) const {
  const Dims shape = elements_of(store.all).shape;
  const Dims first = unravel(patch.first, shape);
  const Dims last = unravel(patch.last, shape);
  std::vector<trace::Interval> box;
  int64_t count = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    box.push_back({first[axis], std::max<int64_t>(last[axis] - first[axis] + 1, 0)});
    count *= box.back().extent;
  }
  return count == elements_of(patch).shape.product()
             ? trace::describe_elements(program_.buffers[store.memory.buffer], box)
             : "";
}

// When in doubt, it was.
bool Journal::was_read(const Store& store, int64_t element, int64_t from, int64_t until) {
  const auto time_of = [&](int32_t read) { return reads_[read].time; };
  for (auto next = std::ranges::lower_bound(store.reads, from, {}, time_of);
       next != store.reads.end() && time_of(*next) <= until; ++next) {
    if (limits_.looks < 0 || position_in(reads_[*next].where, element)) return true;
  }
  return false;
}

void Journal::add_neighbours(const Store& store, int64_t time, Link& link) {
  const int64_t size = bytes_of(store.type);
  const int64_t element = link.cell.byte / size;
  const int64_t width = std::max<int64_t>(bytes_of(link.cell.type) / size, 1);
  int64_t least = INT64_MAX;
  for (const int32_t number : store.writes) {
    const Patch& where = writes_[number].where;
    const auto cell_at = [&](int64_t other) {
      return Cell{store.memory, ir::kNone, other / width * width * size, number + 1, link.cell.type};
    };
    if (!link.later && number >= time && position_in(where, element)) link.later = cell_at(element);
    for (const int64_t other : {where.last, where.first, element - width, element + width}) {
      const int64_t distance = std::abs(other - element);
      if (other / width == element / width || distance >= least || !position_in(where, other)) continue;
      least = distance;
      link.nearest = cell_at(other);
    }
  }
}

}  // namespace flowverify::compare
