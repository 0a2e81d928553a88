#include "interp/addresses.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/reshaped_boxes.h"

namespace flowverify::interp {
namespace {

// An address this near an allocation is taken to be meant for it.
constexpr int64_t kNearBytes = int64_t{1} << 34;

int64_t bytes_in(const Rank& rank, const ir::Allocation& allocation) {
  const std::optional<WindowLayout>& layout = rank.facts.windows[allocation.buffer];
  return layout ? layout->shape.product() : 0;
}

// How many bytes there are from the address to the end of what holds it. It is 0 if nothing does.
int64_t room_at(const Rank& rank, int64_t address, bool is_multicast) {
  const ir::AddressSpace& space = rank.program.address_space;
  if (is_multicast) {
    const ir::Multicast* multicast = space.multicast_at(address);
    return multicast == nullptr ? 0 : multicast->bytes - (address - multicast->address);
  }
  const ir::Allocation* below = space.allocation_below(address);
  return below == nullptr ? 0 : std::max<int64_t>(bytes_in(rank, *below) - (address - below->address), 0);
}

std::string on_rank(const Rank& rank, int32_t owner) {
  return owner == rank.number ? "" : fmt::format(" on rank {}", owner);
}

std::string describe_stray(const Rank& rank, int64_t address) {
  const ir::AddressSpace& space = rank.program.address_space;
  if (space.multicast_at(address) != nullptr) return "a multicast address is used as a plain one";
  const ir::Allocation* nearest = nullptr;
  int64_t least = kNearBytes;
  for (const ir::Allocation& allocation : space.allocations) {
    const int64_t offset = std::max(address, -ir::kAddressLimit) - allocation.address;
    const int64_t distance = offset < 0 ? -offset : offset - bytes_in(rank, allocation);
    if (distance < least) std::tie(nearest, least) = std::pair(&allocation, distance);
  }
  if (nearest == nullptr)
    return fmt::format("the address {:#x} lies in no tensor", static_cast<uint64_t>(address));
  const ir::Buffer& buffer = rank.program.buffers[nearest->buffer];
  const int64_t element =
      *ir::apply(ir::ExprKind::kFloorDiv, address - nearest->address, buffer.element_bytes);
  return fmt::format("element {} of {}{} lies outside its {} elements", element, buffer.name,
                     on_rank(rank, nearest->rank), bytes_in(rank, *nearest) / buffer.element_bytes);
}

std::pair<FindingKind, std::string> fault_at(const Rank& rank, int64_t address, int64_t size,
                                             bool is_multicast) {
  if (ir::is_marked_as_wrapped(address)) {
    return {FindingKind::kBadScalar,
            "an offset overflows its integer type and wraps round; compute it in 64 bits"};
  }
  const int64_t room = room_at(rank, address, is_multicast);
  if (room >= size)
    return {FindingKind::kOutOfBounds, fmt::format("an access of {} bytes is not aligned to its size", size)};
  if (is_multicast && room_at(rank, address, false) > 0)
    return {FindingKind::kOutOfBounds, "a plain address is used as a multicast one"};
  return {FindingKind::kOutOfBounds, describe_stray(rank, address + room)};
}

// Cuts off what lies outside memory. Allocations are far apart, so a stretch meets at most one.
void clip(Rank& rank, std::vector<Stretch>& stretches, int64_t size, int64_t alignment, bool is_multicast) {
  bool has_fault = false;
  int64_t known_first = 0;  // the bytes that the last look-up found
  int64_t known_end = 0;
  for (Stretch& stretch : stretches) {
    if (stretch.address < known_first || stretch.address >= known_end) {
      known_first = stretch.address;
      known_end = known_first + room_at(rank, known_first, is_multicast);
    }
    const int64_t fitting = stretch.address % alignment != 0 ? 0 : (known_end - stretch.address) / size;
    if (fitting >= stretch.count) continue;
    if (!std::exchange(has_fault, true)) {
      auto [kind, message] = fault_at(rank, stretch.address + fitting * size, alignment, is_multicast);
      rank.recorder.fault(kind, std::move(message));
    }
    stretch.count = fitting;
  }
  if (has_fault) std::erase_if(stretches, [](const Stretch& stretch) { return stretch.count == 0; });
}

Located in_allocation(Rank& rank, const Piece& piece, int64_t size) {
  const ir::Allocation& allocation = *rank.program.address_space.allocation_below(piece.address);
  return {piece, &rank.variables.window(allocation.buffer, 0), allocation.rank,
          piece.bytes(allocation.address, size)};
}

void add_members(Rank& rank, const ir::Multicast& multicast, const Piece& piece, int64_t size,
                 std::vector<Located>& located) {
  for (const int64_t member : multicast.members) {
    Piece own = piece;
    own.address += member - multicast.address;
    if (room_at(rank, own.address, false) < own.last_address() + size - own.address)
      rank.recorder.halt(FindingKind::kOutOfBounds, describe_stray(rank, own.last_address()));
    located.push_back(in_allocation(rank, own, size));
  }
}

View broadcast_region(Rank& rank, const ir::Region& region, DType type, const Dims& shape,
                      std::vector<Place>& reads) {
  const Place& place = reads.emplace_back(rank.evaluator.place(region));
  if (place.clipped || place.storage->type != type || broadcast_shape(place.shape, shape) != shape) {
    rank.recorder.halt(FindingKind::kUnsupported,
                       fmt::format("{} does not fit pointers of shape {}", rank.evaluator.describe(place),
                                   to_string(shape)));
  }
  return place.empty ? View() : broadcast_to(place.storage->view(place.inside), shape);
}

// Lanes that are masked off may have any address.
void report_unwritten_lanes(Rank& rank, const Place& place, const Dims& shape, const View& mask,
                            std::string_view reached) {
  if (place.empty || place.storage->written.covers(place.inside)) return;
  const Unwritten unwritten = read(place, rank.evaluator).unwritten;
  const View marks = broadcast_to(unwritten.marks.view, shape);
  for (int64_t lane = 0; lane < marks.count(); ++lane) {
    const Dims index = unravel(lane, shape);
    if (*element_at(marks, index) != std::byte{0} &&
        (mask.data == nullptr || *element_at(mask, index) != std::byte{0})) {
      note_reached(rank.recorder, place);
      return report_unwritten(*unwritten.source, reached, rank.recorder);
    }
  }
}

}  // namespace

Lanes lanes_of(Rank& rank, const ir::Pointers& pointers, int64_t size, std::vector<Place>& reads) {
  Lanes lanes{.base = rank.evaluator.value(pointers.base),
              .size = size,
              .shape = rank.evaluator.shape(pointers.shape)};
  if (!checked_bytes(DType::kU8, lanes.shape))
    rank.recorder.halt(FindingKind::kUnsupported,
                       fmt::format("an access has the shape {}", to_string(lanes.shape)));
  for (const ir::ExprId stride : pointers.strides) lanes.strides.push_back(rank.evaluator.value(stride));
  if (lanes.strides.empty()) lanes.strides = Dims::filled(lanes.shape.size(), 0);
  if (pointers.mask) {
    lanes.mask = broadcast_region(rank, *pointers.mask, DType::kBool, lanes.shape, reads);
    report_unwritten_lanes(rank, reads.back(), lanes.shape, {}, "a mask");
  }
  if (pointers.offsets) {
    lanes.offsets = broadcast_region(rank, *pointers.offsets, DType::kI64, lanes.shape, reads);
    report_unwritten_lanes(rank, reads.back(), lanes.shape, lanes.mask, "an address");
  }
  return lanes;
}

std::vector<Located> locate(Rank& rank, std::vector<Stretch>& stretches, int64_t size,
                            const ir::Pointers& pointers) {
  const bool is_multicast = pointers.are_multicast;
  clip(rank, stretches, size, std::max<int64_t>(size, pointers.vector_bytes), is_multicast);
  std::vector<Located> located;
  for (size_t first = 0, end = 0; first < stretches.size(); first = end) {
    // Each pass takes the stretches that follow each other in one allocation.
    const ir::AddressSpace& space = rank.program.address_space;
    const ir::Multicast* multicast = space.multicast_at(stretches[first].address);
    const int64_t start =
        multicast != nullptr ? multicast->address : space.allocation_below(stretches[first].address)->address;
    const int64_t limit = start + room_at(rank, start, is_multicast);
    while (end < stretches.size() && stretches[end].address >= start && stretches[end].address < limit) ++end;
    for (const Piece& piece : pieces_of(std::span(stretches).subspan(first, end - first), size)) {
      if (multicast != nullptr) {
        add_members(rank, *multicast, piece, size, located);
      } else {
        located.push_back(in_allocation(rank, piece, size));
      }
    }
  }
  return located;
}

Located locate_word(Rank& rank, int64_t address, int64_t size) {
  if (address % size != 0 || room_at(rank, address, false) < size) {
    auto [kind, message] = fault_at(rank, address, size, false);
    rank.recorder.halt(kind, std::move(message));
  }
  return in_allocation(rank, {.address = address}, size);
}

void for_each_box(const Located& located, const std::function<void(std::span<const Interval>)>& visit) {
  for_each_box(located.bytes, located.window->shape, visit);
}

void trace_access(Rank& rank, EventId event, const Located& located, Access::Mode mode) {
  const Memory memory{located.window->id.buffer, located.window->id.instance, located.owner};
  for_each_box(located,
               [&](std::span<const Interval> box) { rank.recorder.access(event, memory, mode, box); });
}

std::string describe(const Rank& rank, const Located& located) {
  std::vector<Interval> first;
  for_each_box(located, [&](std::span<const Interval> box) {
    if (first.empty()) first.assign(box.begin(), box.end());
  });
  return trace::describe_elements(rank.program.buffers[located.window->id.buffer], first) +
         on_rank(rank, located.owner);
}

}  // namespace flowverify::interp
