// Stores through the address space.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "interp/memory.h"
#include "interp/thread_order.h"

namespace flowverify::interp {
namespace {

// The value as a dense tensor with an element for each lane.
Value spread_over_lanes(Rank& rank, Value value, const Dims& shape) {
  if (value.view.count() == shape.product() && is_dense(value.view)) return value;
  if (broadcast_shape(value.view.shape, shape) != shape)
    rank.recorder.halt(FindingKind::kUnsupported, "the value of a store does not fit its pointers");
  if (value.unwritten) value.unwritten.marks = clone(broadcast_to(value.unwritten.marks.view, shape));
  Tensor dense = clone(broadcast_to(value.view, shape));
  return {dense.view, std::move(dense.memory), std::move(value.unwritten)};
}

Value bytes_for(const Located& located, const Value& lanes) {
  Value bytes{.view = as_bytes(located.piece.of_lanes(lanes.view))};
  if (!lanes.unwritten) return bytes;
  View marks = located.piece.of_lanes(lanes.unwritten.marks.view);
  marks.shape.push_back(bytes.view.shape.back());
  marks.strides.push_back(0);
  bytes.unwritten = unwritten_if_any(clone(marks), lanes.unwritten.source);
  return bytes;
}

// A device lets any one of the lanes that share an address win.
void report_repeated_lanes(Rank& rank, std::vector<Stretch>& stretches, const Value& lanes,
                           bool are_multicast) {
  const auto size = static_cast<int64_t>(size_of(lanes.view.type));
  const auto end_of = [&](const Stretch& stretch) { return stretch.address + stretch.count * size; };
  const auto is_marked = [&](int64_t lane) {
    return lanes.unwritten && lanes.unwritten.marks.view.data[lane] != std::byte{0};
  };
  std::ranges::stable_sort(stretches, {}, &Stretch::address);
  const Stretch* farthest = nullptr;
  for (const Stretch& stretch : stretches) {
    for (int64_t i = 0;
         farthest != nullptr && i < stretch.count && stretch.address + i * size < end_of(*farthest); ++i) {
      const int64_t one = farthest->lane + (stretch.address - farthest->address) / size + i;
      const int64_t other = stretch.lane + i;
      const std::byte* values = lanes.view.data;
      if (is_marked(one) || is_marked(other) ||
          std::memcmp(values + one * size, values + other * size, size) == 0)
        continue;
      std::vector<Stretch> lane{{stretch.address + i * size, other, 1}};
      return rank.recorder.fault(
          FindingKind::kUndefined,
          fmt::format("a store has no defined result at {}: lanes {} and {} send it both {} and {}",
                      describe(rank, locate(rank, lane, size, {.are_multicast = are_multicast}).front()), one,
                      other, load_double(values + one * size, lanes.view.type),
                      load_double(values + other * size, lanes.view.type)));
    }
    if (farthest == nullptr || end_of(stretch) > end_of(*farthest)) farthest = &stretch;
  }
}

Access::Mode mode_of(const ir::Store& store) {
  if (store.combine == ir::Store::Combine::kReplace) return Access::Mode::kWrite;
  // A compiler may make one update of several kinds, as it makes a maximum of floats from those of integers.
  return store.system ? Access::Mode::kAdd : Access::Mode::kDeviceUpdate;
}

}  // namespace

Progress perform(Rank& rank, Work& work, const ir::Store& store) {
  std::vector<Place> reads;
  int64_t cell = 0;
  Value value = operand_value(rank, store.value, cell, reads);
  const DType type = value.view.type;
  const Lanes lanes = lanes_of(rank, store.to, static_cast<int64_t>(size_of(type)), reads);
  std::vector<Stretch> stretches = stretches_of(lanes);
  const std::vector<Located> located = locate(rank, stretches, lanes.size, store.to);
  value = spread_over_lanes(rank, std::move(value), lanes.shape);
  if (located.size() > 1 && store.combine == ir::Store::Combine::kReplace)
    report_repeated_lanes(rank, stretches, value, store.to.are_multicast);

  follow_own_accesses(rank, located, true, work.after);
  const EventId event = add_memory_event(rank, work.after, Event::Kind::kPut, located);
  for (const Place& place : reads) trace_access(rank, event, place, Access::Mode::kRead, rank.number);
  for (const Located& piece : located) {
    Value bytes = bytes_for(piece, value);
    if (rank.recorder.flows() != nullptr) {
      const Elements part{piece.piece.lane, piece.piece.shape, piece.piece.lane_strides};
      bytes.pickup = std::holds_alternative<ir::Number>(store.value)
                         ? constant_pickup(rank.recorder)
                         : pick_up_lanes(rank.recorder, reads.front(), lanes.shape, &part);
    }
    write_piece(rank, event, piece, bytes, {store.combine, type}, mode_of(store),
                std::max<int64_t>(lanes.size, store.to.vector_bytes));
  }
  note_own_accesses(rank, located, true, event);
  observe(rank, work, event, std::span(&value.view, 1), {}, {});
  return event;
}

}  // namespace flowverify::interp
