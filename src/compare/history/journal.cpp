// How a journal records a run. journal_links.cpp has its answers.

#include "compare/history/journal.h"

#include <algorithm>
#include <array>
#include <bit>

#include "interp/place.h"

namespace flowverify::compare {
namespace {

// Appends a dense copy if that leaves most of the room to others, and returns where it starts.
int32_t keep_in(Bytes& kept, size_t limit, const View& view) {
  const size_t start = kept.size();
  const size_t bytes = (view.count() * size_of(view.type) + 7) / 8 * 8;
  if (bytes > limit / 4 || start + bytes > limit) return ir::kNone;
  kept.resize(start + bytes);
  copy_elements(view, dense_view(kept.data() + start, view.type, view.shape));
  return static_cast<int32_t>(start);
}

// Atomics change such bytes with no write that the journal hears of.
bool holds_words(const interp::Storage& storage, const interp::Elements& elements) {
  const auto word = storage.words.upper_bound(elements.first - int64_t{sizeof(int64_t)});
  return std::any_of(word, storage.words.upper_bound(last_of(elements)),
                     [&](const auto& one) { return one.first + one.second.bytes > elements.first; });
}

}  // namespace

Journal::Journal(const ir::Program& program, int rank, std::span<const interp::Arguments> inputs,
                 Limits limits)
    : program_(program), rank_(rank), inputs_(inputs), limits_(limits) {
  for (int32_t launch = 0; launch < std::ssize(inputs); ++launch) {
    for (size_t i = 0; i < program.arguments.size(); ++i) {
      if (program.arguments[i].same_as != ir::kNone) continue;
      const View& view = inputs[launch][i].view;
      const trace::Memory memory{program.arguments[i].buffer, launch, rank};
      store_numbers_[memory] = static_cast<int32_t>(stores_.size());
      stores_.push_back({memory, view.type, patch_of({0, view.shape, view.strides})});
    }
  }
}

bool Journal::has_room() {
  is_full_ = is_full_ || reads_.size() + writes_.size() >= limits_.records;
  return !is_full_ && !writes_seen_again_;
}

Journal::Patch Journal::patch_of(const interp::Elements& elements) {
  const Patch patch{elements.first, last_of(elements), static_cast<uint32_t>(numbers_.size()),
                    elements.shape.size()};
  numbers_.insert(numbers_.end(), elements.shape.begin(), elements.shape.end());
  numbers_.insert(numbers_.end(), elements.strides.begin(), elements.strides.end());
  return patch;
}

interp::Elements Journal::elements_of(const Patch& patch) const {
  const auto numbers = std::span(numbers_).subspan(patch.numbers);
  return {patch.first, Dims(numbers.first(patch.axes)), Dims(numbers.subspan(patch.axes, patch.axes))};
}

int32_t Journal::store_of(const interp::Storage& storage) {
  const auto [known, is_new] = store_numbers_.try_emplace(storage.id, stores_.size());
  if (is_new) {
    stores_.push_back({storage.id, storage.type, patch_of({0, storage.shape, dense_strides(storage.shape)}),
                       storage.starts_written ? ir::Fill(storage.first_bits) : std::nullopt});
  }
  return known->second;
}

void Journal::add_read(const interp::Storage* from, const interp::Elements& elements, Read read) {
  read.time = static_cast<int32_t>(writes_.size());
  read.where = patch_of(elements);
  if (from != nullptr && !holds_words(*from, elements)) {
    read.store = store_of(*from);
    stores_[read.store].reads.push_back(static_cast<int32_t>(reads_.size()));
  }
  reads_.push_back(read);
}

void Journal::add_write(interp::Storage& to, const interp::Elements& elements, Write write) {
  write.where = patch_of(elements);
  write.values = keep_in(values_, limits_.value_bytes, to.view(elements));
  if (write.values != ir::kNone && !to.written.covers(elements)) {
    write.marks = keep_in(values_, limits_.value_bytes, to.written.marks(elements).view);
    if (write.marks == ir::kNone) write.values = ir::kNone;
  }
  stores_[store_of(to)].writes.push_back(static_cast<int32_t>(writes_.size()));
  writes_.push_back(write);
}

void Journal::watch_again() { writes_seen_again_ = 0; }

void Journal::take_samples(interp::Storage& to, const interp::Elements& elements) {
  const int32_t write = (*writes_seen_again_)++;
  const auto size = static_cast<int64_t>(size_of(to.type));
  for (auto wanted = samples_.lower_bound({write, 0});
       wanted != samples_.end() && wanted->first.first == write; ++wanted) {
    const View view = to.view(elements);
    const int64_t first = wanted->first.second;
    std::array<std::byte, sizeof(uint64_t)> bytes{};
    for (int64_t byte = first; byte < std::min(first + std::ssize(bytes), view.count() * size); ++byte)
      bytes[byte - first] = element_at(view, unravel(byte / size, view.shape))[byte % size];
    const int64_t element =
        elements.first + (element_at(view, unravel(first / size, view.shape)) - view.data) / size;
    wanted->second = Sample{std::bit_cast<uint64_t>(bytes), !to.written.has(element)};
  }
}

interp::Pickup Journal::picked_up(const interp::Storage& from, const interp::Elements& elements,
                                  const interp::Elements* part) {
  if (!has_room()) return {};
  add_read(&from, elements, {.part = part != nullptr ? patch_of(*part) : Patch{}, .type = from.type});
  return {rank_, static_cast<int32_t>(reads_.size()) - 1};
}

void Journal::moved(const interp::Pickup& pickup, interp::Storage& to, const interp::Elements& elements,
                    ir::OperationId fold, DType lanes) {
  if (writes_seen_again_) return take_samples(to, elements);
  if (has_room()) add_write(to, elements, {.source = pickup, .fold = fold, .lanes = lanes});
}

void Journal::computed(const interp::Actor& actor, std::span<const interp::Place> inputs,
                       std::span<const View> values, std::span<const interp::Place> outputs) {
  if (!writes_seen_again_ && !has_room()) return;
  const interp::Pickup source{rank_, static_cast<int32_t>(reads_.size()), actor};
  const auto& compute = std::get<ir::Compute>(program_.statements[actor.statement].action);
  for (size_t i = 0; i < inputs.size() && !writes_seen_again_; ++i) {
    const interp::Place& place = inputs[i];
    const bool is_kept = place.storage == nullptr || is_steering_input(ir::operation(compute.operation), i);
    const Read read{.values = is_kept ? keep_in(indices_, limits_.index_bytes, values[i]) : ir::kNone,
                    .type = values[i].type};
    if (place.storage == nullptr || place.clipped || place.empty) {
      add_read(nullptr, {0, values[i].shape, dense_strides(values[i].shape)}, read);
    } else {
      add_read(place.storage, place.inside, read);
    }
  }
  for (const interp::Place& place : outputs) {
    if (place.empty) continue;
    if (writes_seen_again_) {
      take_samples(*place.storage, place.inside);
    } else if (place.clipped) {
      add_write(*place.storage, place.inside, {.source = {.actor = actor}});
    } else {
      add_write(*place.storage, place.inside, {.source = source, .is_computed = true});
    }
  }
}

void Journal::reached(const interp::Actor& actor, const interp::Storage& storage,
                      const interp::Elements& elements) {
  const auto is_known = [&](const Sink& sink) { return sink.actor.statement == actor.statement; };
  if (!has_room() || std::ranges::any_of(sinks_, is_known)) return;
  std::optional<int64_t> found;
  for_each_stretch(elements, [&](int64_t first, int64_t count) {
    for (int64_t element = first; !found && element < first + count; ++element) {
      if (!storage.written.has(element)) found = element;
    }
  });
  if (!found) return;
  // An output is reported for the write that brought the data, which later ones may have covered.
  int64_t time = std::ssize(writes_);
  for (const int32_t number : stores_[store_of(storage)].writes) {
    const Write& write = writes_[number];
    if (write.source.actor != actor || write.marks == ir::kNone) continue;
    const std::optional<int64_t> position = position_in(write.where, *found);
    if (position && values_[write.marks + *position] != std::byte{0}) time = number + 1;
  }
  sinks_.push_back({actor,
                    {.memory = storage.id,
                     .byte = *found * static_cast<int64_t>(size_of(storage.type)),
                     .time = time,
                     .type = storage.type}});
}

}  // namespace flowverify::compare
