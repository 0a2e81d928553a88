#include "interp/values.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/evaluator.h"

namespace flowverify::interp {
namespace {

Value value_of(Tensor tensor) { return {.view = tensor.view, .copy = std::move(tensor.memory)}; }

Tensor among_zeros(const Place& place, const View& inside) {
  Tensor all = zero_tensor(inside.type, place.shape);
  copy_elements(inside, slice(all.view, place.skipped, inside.shape));
  return all;
}

bool restride_by_ones(View& view, const Dims& shape) {
  Dims strides;
  int from = 0;
  const auto skip_ones = [&] {
    while (from < view.shape.size() && view.shape[from] == 1) ++from;
  };
  for (const int64_t size : shape) {
    skip_ones();
    if (size != 1 && (from == view.shape.size() || view.shape[from] != size)) return false;
    strides.push_back(size == 1 ? 0 : view.strides[from++]);
  }
  skip_ones();
  if (from != view.shape.size()) return false;
  view.shape = shape;
  view.strides = strides;
  return true;
}

}  // namespace

Value read(const Place& place, const Evaluator& evaluator) {
  Storage& storage = *place.storage;
  if (place.empty) return value_of(zero_tensor(storage.type, place.shape));

  Value value{.view = storage.view(place.inside)};
  if (!storage.written.covers(place.inside)) {
    value.unwritten.marks = storage.written.marks(place.inside);
    value.unwritten.source =
        storage.source ? storage.source : std::make_shared<Source>(evaluator.source_at(place));
  }
  return padded_out(place, std::move(value));
}

Value padded_out(const Place& place, Value inside) {
  if (!place.clipped) return inside;
  Value all = value_of(among_zeros(place, inside.view));
  if (inside.unwritten)
    all.unwritten = {among_zeros(place, inside.unwritten.marks.view), inside.unwritten.source};
  return all;
}

Value blank(const Place& place, bool apart) {
  if (apart || place.clipped || place.empty)
    return value_of(uninitialized_tensor(place.storage->type, place.shape));
  return {.view = place.storage->view(place.inside, true)};
}

Value inside_part(const Place& place, const Value& value) {
  Value part = value;
  if (!place.clipped) return part;
  part.view = slice(value.view, place.skipped, place.inside.shape);
  if (value.unwritten)
    part.unwritten.marks = clone(slice(value.unwritten.marks.view, place.skipped, place.inside.shape));
  return part;
}

void commit(const Place& place, const Value& value) {
  if (place.empty) return;
  const Value part = inside_part(place, value);
  const View target = place.storage->view(place.inside, true);
  if (part.view.data != target.data) copy_elements(part.view, target);
  place.storage->wrote(place.inside, part.unwritten);
}

bool reshape_by_ones(Value& value, const Dims& shape) {
  if (value.view.count() == 0 && shape.product() == 0) {
    value.view = dense_view(value.view.data, value.view.type, shape);
    return true;
  }
  if (!restride_by_ones(value.view, shape)) return false;
  if (value.unwritten)
    value.unwritten.marks.view = dense_view(value.unwritten.marks.view.data, DType::kBool, shape);
  return true;
}

Unwritten unwritten_if_any(Tensor marks, std::shared_ptr<const Source> source) {
  const std::byte* first = marks.view.data;
  if (std::all_of(first, first + marks.view.count(), [](std::byte mark) { return mark == std::byte{0}; }))
    return {};
  return {std::move(marks), std::move(source)};
}

void report_unwritten(const Source& source, std::string_view reached, Recorder& recorder) {
  const Site here = recorder.site();
  const Site& there = source.read_at;
  const bool same_site = here.rank == there.rank && here.line == there.line && here.file == there.file;
  recorder.fault(FindingKind::kUninitializedRead,
                 fmt::format("never-written data in {} reaches {}", source.elements, reached),
                 std::span(&there, same_site ? 0 : 1), source.notes);
}

void OutputWatch::wrote(const Place& place, const Unwritten& unwritten, Moment moment) {
  if (unwritten && place.storage->output && !place.empty) {
    suspects_.push_back({place, unwritten.source, moment, place.storage->shared_from_this()});
  }
}

namespace {

// Visits the elements of a place in an output, less those that lie past the rows of its golden.
template <class Visit>
void for_each_part_that_matters(const Place& place, const Visit& visit) {
  const int64_t end = place.storage->golden_elements;
  if (end == ir::kNone || last_of(place.inside) < end) return visit(place.inside);
  for_each_stretch(place.inside, [&](int64_t first, int64_t length) {
    if (first < end) visit(Elements{first, {std::min(length, end - first)}, {1}});
  });
}

}  // namespace

void OutputWatch::end_launch(const Evaluator& evaluator, Recorder& recorder) {
  for (const Suspect& suspect : suspects_) {
    bool is_written = true;
    for_each_part_that_matters(suspect.place, [&](const Elements& part) {
      if (!is_written || suspect.place.storage->written.covers(part)) return;
      is_written = false;
      recorder.at(suspect.moment);
      if (FlowObserver* flows = recorder.flows())
        flows->reached(recorder.actor(), *suspect.place.storage, part);
    });
    if (is_written) continue;
    Place named = suspect.place;
    named.buffer = named.storage->id.buffer;
    report_unwritten(*suspect.source, "the output " + evaluator.describe(named), recorder);
  }
  // That has been reported, so the comparison with the golden need not call these elements unwritten again.
  for (const Suspect& suspect : suspects_)
    for_each_part_that_matters(suspect.place,
                               [&](const Elements& part) { suspect.place.storage->written.add(part); });
  suspects_.clear();
}

}  // namespace flowverify::interp
