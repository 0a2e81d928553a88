// Runs one operation of the table on places.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/rank.h"

namespace flowverify::interp {
namespace {

void gather_inputs(Rank& rank, const ir::Compute& compute, Workbench& bench) {
  bench.cells.resize(compute.inputs.size());
  for (size_t i = 0; i < compute.inputs.size(); ++i) {
    if (const auto* region = std::get_if<ir::Region>(&compute.inputs[i])) {
      bench.input_places.push_back(rank.evaluator.place(*region));
      bench.inputs.push_back(read(bench.input_places.back(), rank.evaluator));
    } else {
      bench.input_places.emplace_back();
      bench.inputs.push_back(number_value(rank, std::get<ir::Number>(compute.inputs[i]), bench.cells[i]));
    }
    const View& view = bench.inputs.back().view;
    bench.input_views.push_back(view);
    bench.input_types.push_back({view.type, view.shape});
  }
}

// Has the operation's `infer` check the operands, and gives a shape to the outputs that have none yet.
// Returns false if there is nothing to write, as for a tile that is all padding.
bool place_outputs(Rank& rank, const ir::Compute& compute, const ir::Operation& operation, Workbench& bench) {
  for (const ir::Region& region : compute.outputs) {
    ir::OutputType type{.type = rank.variables.declared(region.buffer).type};
    if (rank.evaluator.is_unshaped(region)) {
      bench.output_places.emplace_back();
    } else {
      bench.output_places.push_back(rank.evaluator.place(region));
      type.shape = bench.output_places.back().shape;
    }
    bench.output_types.push_back(type);
  }
  const auto is_void = [](const Place& place) { return place.storage != nullptr && place.empty; };
  if (std::all_of(bench.output_places.begin(), bench.output_places.end(), is_void)) return false;
  try {
    operation.infer(bench.input_types, compute.attributes, bench.output_types);
  } catch (const ir::OperandError& error) {
    rank.recorder.halt(FindingKind::kOutOfBounds,
                       fmt::format("the operands of {} do not fit: {}", operation.name, error.what()));
  }
  for (size_t i = 0; i < compute.outputs.size(); ++i) {
    Place& place = bench.output_places[i];
    if (place.storage != nullptr) continue;
    place = rank.evaluator.place_or_shape(compute.outputs[i], *bench.output_types[i].shape);
    if (!(place.shape == *bench.output_types[i].shape)) {
      rank.recorder.halt(FindingKind::kOutOfBounds,
                         fmt::format("the results of {} do not fit", operation.name));
    }
  }
  return true;
}

bool same_elements(const Place& a, const Place& b) {
  return a.storage == b.storage && a.inside.first == b.inside.first && a.inside.shape == b.inside.shape &&
         a.inside.strides == b.inside.strides;
}

// Whether writing output `output` in place could change an input before the kernel has read it.
bool clobbers_input(const Workbench& bench, size_t output, const ir::Operation& operation) {
  const Place& out = bench.output_places[output];
  for (size_t i = 0; i < bench.input_places.size(); ++i) {
    const Place& in = bench.input_places[i];
    if (in.storage != out.storage || in.empty || out.empty) continue;
    if (output == 0 && i < 32 && (operation.may_alias >> i & 1) != 0 && same_elements(in, out)) continue;
    if (in.inside.first <= last_of(out.inside) && out.inside.first <= last_of(in.inside)) return true;
  }
  return false;
}

bool has_unwritten(const Value& value) { return static_cast<bool>(value.unwritten); }

std::vector<Tensor> marks_of_inputs(const Workbench& bench) {
  std::vector<Tensor> marks;
  marks.reserve(bench.inputs.size());
  for (const Value& input : bench.inputs) {
    marks.push_back(input.unwritten ? input.unwritten.marks : zero_tensor(DType::kBool, input.view.shape));
  }
  return marks;
}

std::vector<View> views_of_marks(const std::vector<Tensor>& marks) {
  std::vector<View> views;
  views.reserve(marks.size());
  for (const Tensor& tensor : marks) views.push_back(tensor.view);
  return views;
}

void report_undefined(Rank& rank, const ir::Compute& compute, const ir::Operation& operation,
                      const Workbench& bench) {
  if (operation.find_undefined == nullptr) return;
  // An operand that is out of bounds has been reported, and holds zeros that the program never put there.
  if (std::ranges::any_of(bench.input_places, &Place::clipped)) return;
  const std::vector<Tensor> marks =
      std::ranges::any_of(bench.inputs, has_unwritten) ? marks_of_inputs(bench) : std::vector<Tensor>();
  const std::optional<ir::Undefined> found = operation.find_undefined(
      {bench.input_views, bench.output_views, compute.attributes}, views_of_marks(marks));
  if (!found) return;
  const Place& place = bench.input_places[found->input];
  std::string where;
  if (place.storage != nullptr) {
    where = found->element.empty() ? " at " : fmt::format(" at element {} of ", to_string(found->element));
    where += rank.evaluator.describe(place);
  }
  rank.recorder.fault(FindingKind::kUndefined,
                      fmt::format("{} has no defined result{}: {}", operation.name, where, found->cause));
}

void spread_unwritten(const ir::Compute& compute, const ir::Operation& operation, Workbench& bench) {
  const auto marked = std::ranges::find_if(bench.inputs, has_unwritten);
  if (marked == bench.inputs.end()) return;

  std::vector<Tensor> marks = marks_of_inputs(bench);
  for (const View& output : bench.output_views) marks.push_back(zero_tensor(DType::kBool, output.shape));
  std::vector<View> views = views_of_marks(marks);

  const size_t inputs = bench.inputs.size();
  operation.spread({bench.input_views, bench.output_views, compute.attributes},
                   {std::span(views).first(inputs), std::span(views).subspan(inputs), compute.attributes});
  for (size_t i = 0; i < bench.outputs.size(); ++i) {
    bench.outputs[i].unwritten = unwritten_if_any(marks[inputs + i], marked->unwritten.source);
  }
}

// Narrows a place to one part of it. The place must not be clipped.
Place part_of(Place place, const ir::Part& part) {
  place.shape = place.inside.shape = part.shape;
  for (int axis = 0; axis < part.shape.size(); ++axis) {
    place.inside.first += part.offset[axis] * place.inside.strides[axis];
    Interval& interval = place.intervals[place.dimension_of[axis]];
    interval = {interval.offset + part.offset[axis] * interval.step, part.shape[axis],
                part.shape[axis] > 1 ? interval.step : 1};
  }
  return place;
}

// The parts of an operation's first input that its indices name, when it touches no others.
struct NamedParts {
  ir::IndexedUse use;
  std::vector<ir::Part> parts;
};

// Nothing if the operation counts as touching all of its first input: it has no indices, it is an update that
// is not in place, its region is out of bounds, or an index was never written and so could name anything.
// Also nothing if neither the race check nor the watch on outputs would look at the parts.
std::optional<NamedParts> named_parts(const ir::Compute& compute, const ir::Operation& operation,
                                      const Workbench& bench) {
  if (!operation.indexing) return std::nullopt;
  const Place& indexed = bench.input_places[0];
  if (indexed.storage == nullptr || indexed.clipped) return std::nullopt;
  if (!indexed.storage->traced && !(indexed.storage->output && bench.inputs[0].unwritten))
    return std::nullopt;
  const ir::IndexedUse use = operation.indexing->use(compute.attributes);
  if (use != ir::IndexedUse::kRead && !same_elements(indexed, bench.output_places[0])) return std::nullopt;
  for (size_t i = 1; i < bench.inputs.size(); ++i) {
    if (bench.inputs[i].unwritten && operation.role_of(i) == ir::InputInfo::Role::kIndex) return std::nullopt;
  }
  return NamedParts{use,
                    operation.indexing->parts({bench.input_views, bench.output_views, compute.attributes})};
}

// An update in place leaves the elements that it does not name as they were, so it does not put never-written
// data there.
void watch_output(Rank& rank, const Work& work, const Place& place, const Unwritten& unwritten,
                  const std::optional<NamedParts>& named) {
  if (!named || named->use == ir::IndexedUse::kRead) return rank.outputs.wrote(place, unwritten, work.moment);
  for (const ir::Part& part : named->parts) rank.outputs.wrote(part_of(place, part), unwritten, work.moment);
}

EventId trace_compute(Rank& rank, const Work& work, const ir::Compute& compute,
                      const ir::Operation& operation, const Workbench& bench,
                      const std::optional<NamedParts>& named) {
  const ir::Operands operands{bench.input_views, bench.output_views, compute.attributes};
  Event event{.kind = Event::Kind::kLocal,
              .work = operation.multiply_adds != nullptr ? operation.multiply_adds(operands) : 0};
  for (const View& output : bench.output_views)
    event.bytes += output.count() * static_cast<int64_t>(size_of(output.type));
  // An operation that takes indices may read little of its first input.
  for (const View& input : std::span(bench.input_views).subspan(operation.indexing ? 1 : 0))
    rank.recorder.note_reading(input.count() * static_cast<int64_t>(size_of(input.type)));
  const EventId id = rank.recorder.add(event, work.after);
  const auto note = [&](const Place& place, Access::Mode mode) {
    if (place.storage != nullptr) trace_access(rank, id, place, mode, rank.number);
  };

  std::span<const Place> read_whole = bench.input_places;
  std::span<const Place> written_whole = bench.output_places;
  if (named) {
    const bool updates = named->use != ir::IndexedUse::kRead;
    for (const ir::Part& part : named->parts) {
      const Place place = part_of(bench.input_places[0], part);
      if (named->use == ir::IndexedUse::kAtomicAdd) {
        note(place, Access::Mode::kAdd);
        continue;
      }
      if (named->use != ir::IndexedUse::kReplace) note(place, Access::Mode::kRead);
      if (updates) note(place, Access::Mode::kWrite);
    }
    read_whole = read_whole.subspan(1);
    if (updates) written_whole = written_whole.subspan(1);
  } else if (operation.atomic && same_elements(bench.input_places[0], bench.output_places[0])) {
    constexpr std::array kModes{Access::Mode::kAdd, Access::Mode::kMaximum, Access::Mode::kMinimum};
    note(bench.output_places[0], kModes[static_cast<size_t>(*operation.atomic)]);
    read_whole = read_whole.subspan(1);
    written_whole = {};
  }
  for (const Place& place : read_whole) note(place, Access::Mode::kRead);
  for (const Place& place : written_whole) note(place, Access::Mode::kWrite);
  return id;
}

}  // namespace

Value number_value(Rank& rank, const ir::Number& number, int64_t& cell) {
  const View view = dense_view(reinterpret_cast<std::byte*>(&cell), number.type, {});
  if (number.expr == ir::kNone) {
    store_double(view.data, view.type, number.literal);
  } else {
    store_int(view.data, view.type, rank.evaluator.value(number.expr));
  }
  return {.view = view};
}

Progress perform(Rank& rank, Work& work, const ir::Compute& compute) {
  const ir::Operation& operation = ir::operation(compute.operation);
  Workbench& bench = rank.bench;
  if (std::ssize(compute.inputs) < operation.min_inputs ||
      std::ssize(compute.inputs) > operation.max_inputs || std::ssize(compute.outputs) != operation.outputs) {
    rank.recorder.halt(FindingKind::kUnsupported,
                       fmt::format("{} with {} inputs and {} outputs", operation.name, compute.inputs.size(),
                                   compute.outputs.size()));
  }
  gather_inputs(rank, compute, bench);
  if (!place_outputs(rank, compute, operation, bench)) {
    bench.clear();
    return rank.recorder.join(work.after);
  }
  for (size_t i = 0; i < bench.output_places.size(); ++i) {
    bench.outputs.push_back(blank(bench.output_places[i], clobbers_input(bench, i, operation)));
    bench.output_views.push_back(bench.outputs.back().view);
  }

  const std::optional<NamedParts> named = named_parts(compute, operation, bench);
  const EventId event = trace_compute(rank, work, compute, operation, bench, named);
  rank.recorder.spend(0);
  report_undefined(rank, compute, operation, bench);
  spread_unwritten(compute, operation, bench);
  if (const auto bad = operation.run({bench.input_views, bench.output_views, compute.attributes})) {
    rank.recorder.fault(FindingKind::kOutOfBounds,
                        fmt::format("index {} of {} lies outside a dimension of size {}", bad->index,
                                    operation.name, bad->size));
  }
  for (size_t i = 0; i < bench.outputs.size(); ++i) {
    commit(bench.output_places[i], bench.outputs[i]);
    watch_output(rank, work, bench.output_places[i], bench.outputs[i].unwritten, named);
  }
  if (FlowObserver* flows = rank.recorder.flows())
    flows->computed(rank.recorder.actor(), bench.input_places, bench.input_views, bench.output_places);
  observe(rank, work, event, bench.input_views, bench.output_places, bench.outputs);
  bench.clear();
  return event;
}

}  // namespace flowverify::interp
