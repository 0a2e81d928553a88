#include "interp/lanes.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

namespace flowverify::interp {
namespace {

constexpr int kMostPieceAxes = 4;

// Addresses may be anything that a kernel computes, so their arithmetic wraps.
int64_t advanced(int64_t address, int64_t count, int64_t stride) {
  return static_cast<int64_t>(static_cast<uint64_t>(address) + static_cast<uint64_t>(count) * stride);
}

// The lanes along the last axis, for one index of the others.
struct LaneRow {
  int64_t address = 0;
  int64_t lane = 0;
  const int64_t* offsets = nullptr;
  const uint8_t* mask = nullptr;
};

class StretchFinder {
 public:
  explicit StretchFinder(const Lanes& lanes) : lanes_(lanes), last_(lanes.shape.size() - 1) {}

  std::vector<Stretch> find() {
    walk(0, {lanes_.base, 0, reinterpret_cast<const int64_t*>(lanes_.offsets.data),
             reinterpret_cast<const uint8_t*>(lanes_.mask.data)});
    return std::move(found_);
  }

 private:
  int64_t step_of(const View& view, int axis) const { return view.data == nullptr ? 0 : view.strides[axis]; }

  void walk(int axis, LaneRow row) {
    if (axis > last_) {
      if (row.mask == nullptr || *row.mask != 0)
        add(advanced(row.address, 1, row.offsets == nullptr ? 0 : *row.offsets), row.lane, 1);
      return;
    }
    if (axis == last_) return scan(row);
    const int64_t inner =
        std::accumulate(lanes_.shape.begin() + axis + 1, lanes_.shape.end(), int64_t{1}, std::multiplies());
    for (int64_t i = 0; i < lanes_.shape[axis]; ++i) {
      walk(axis + 1,
           {advanced(row.address, i, lanes_.strides[axis]), row.lane + i * inner,
            row.offsets + i * step_of(lanes_.offsets, axis), row.mask + i * step_of(lanes_.mask, axis)});
    }
  }

  // Takes the row one run of unmasked lanes at a time.
  void scan(const LaneRow& row) {
    const int64_t length = lanes_.shape[last_];
    const int64_t step = step_of(lanes_.mask, last_);
    if (step == 0) {
      if (row.mask == nullptr || *row.mask != 0) scan(row, 0, length);
      return;
    }
    for (int64_t first = 0, end = 0; first < length; first = end + 1) {
      if (step == 1) {
        const void* gap = std::memchr(row.mask + first, 0, length - first);
        end = gap == nullptr ? length : static_cast<const uint8_t*>(gap) - row.mask;
      } else {
        for (end = first; end < length && row.mask[end * step] != 0;) ++end;
      }
      if (end > first) scan(row, first, end);
    }
  }

  void scan(const LaneRow& row, int64_t first, int64_t end) {
    const int64_t step = step_of(lanes_.offsets, last_);
    const int64_t stride = lanes_.strides[last_];
    const auto address_at = [&](int64_t i) {
      return advanced(advanced(row.address, i, stride), 1,
                      row.offsets == nullptr ? 0 : row.offsets[i * step]);
    };
    const bool is_whole =
        step == 0 ? stride == lanes_.size
                  : step == 1 && stride == 0 && rise_by(row.offsets + first, end - first, lanes_.size);
    if (is_whole) return add(address_at(first), row.lane + first, end - first);
    for (int64_t i = first; i < end; ++i) add(address_at(i), row.lane + i, 1);
  }

  // Nearly every row passes this test, so it has no early exit, and the compiler can vectorise it.
  static bool rise_by(const int64_t* numbers, int64_t count, uint64_t step) {
    uint64_t differs = 0;
    auto wanted = static_cast<uint64_t>(numbers[0]);
    for (int64_t i = 0; i < count; ++i, wanted += step) differs |= numbers[i] ^ wanted;
    return differs == 0;
  }

  void add(int64_t address, int64_t lane, int64_t count) {
    if (!found_.empty()) {
      Stretch& last = found_.back();
      if (last.lane + last.count == lane && advanced(last.address, last.count, lanes_.size) == address) {
        last.count += count;
        return;
      }
    }
    found_.push_back({address, lane, count});
  }

  const Lanes& lanes_;
  int last_;
  std::vector<Stretch> found_;
};

// Adds an axis where its stride belongs. Returns false if two lanes could then share an address.
bool add_axis(Piece& piece, int64_t size, int64_t count, int64_t stride, int64_t lane_stride) {
  Piece grown{piece.address, piece.lane};
  const auto push = [&](int64_t extent, int64_t bytes, int64_t lanes) {
    grown.shape.push_back(extent);
    grown.strides.push_back(bytes);
    grown.lane_strides.push_back(lanes);
  };
  int axis = 0;
  for (; axis < piece.shape.size() && piece.strides[axis] > stride; ++axis)
    push(piece.shape[axis], piece.strides[axis], piece.lane_strides[axis]);
  push(count, stride, lane_stride);
  for (; axis < piece.shape.size(); ++axis)
    push(piece.shape[axis], piece.strides[axis], piece.lane_strides[axis]);
  for (axis = grown.shape.size() - 1; axis >= 0; --axis) {
    if (grown.strides[axis] < size) return false;
    size += (grown.shape[axis] - 1) * grown.strides[axis];
  }
  piece = grown;
  return true;
}

// How many items from `first` on are alike and evenly spaced, in memory and among the lanes.
template <class Item, class Alike>
size_t count_series(std::span<const Item> items, size_t first, int64_t size, const Alike& alike) {
  size_t end = first + 1;
  if (end == items.size()) return 1;
  const int64_t stride = items[end].address - items[first].address;
  const int64_t lane_stride = items[end].lane - items[first].lane;
  if (stride <= 0 || stride % size != 0) return 1;
  while (end < items.size() && alike(items[end], items[first]) &&
         items[end].address - items[end - 1].address == stride &&
         items[end].lane - items[end - 1].lane == lane_stride)
    ++end;
  return end - first;
}

// Makes one piece of each series of items, with one more axis than `piece_of` gives an item.
template <class Item, class Alike, class PieceOf>
std::vector<Piece> stacked(std::span<const Item> items, int64_t size, const Alike& alike,
                           const PieceOf& piece_of) {
  std::vector<Piece> pieces;
  for (size_t first = 0; first < items.size();) {
    const size_t count = count_series(items, first, size, alike);
    Piece& piece = pieces.emplace_back(piece_of(items[first]));
    if (count > 1 &&
        !add_axis(piece, size, static_cast<int64_t>(count), items[first + 1].address - items[first].address,
                  items[first + 1].lane - items[first].lane)) {
      for (const Item& item : items.subspan(first + 1, count - 1)) pieces.push_back(piece_of(item));
    }
    first += count;
  }
  return pieces;
}

}  // namespace

std::vector<Stretch> stretches_of(const Lanes& lanes) {
  return lanes.shape.product() == 0 ? std::vector<Stretch>() : StretchFinder(lanes).find();
}

int64_t Piece::last_address() const {
  int64_t last = address;
  for (int axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last;
}

View Piece::of_lanes(const View& lanes) const {
  return {lanes.data + lane * size_of(lanes.type), lanes.type, shape, lane_strides};
}

Elements Piece::bytes(int64_t start, int64_t size) const {
  Elements elements{address - start, shape, strides};
  elements.shape.push_back(size);
  elements.strides.push_back(1);
  return elements;
}

std::vector<Piece> pieces_of(std::span<const Stretch> stretches, int64_t size) {
  std::vector<Piece> pieces = stacked(
      stretches, size, [](const Stretch& a, const Stretch& b) { return a.count == b.count; },
      [&](const Stretch& stretch) {
        return stretch.count == 1 ? Piece{stretch.address, stretch.lane}
                                  : Piece{stretch.address, stretch.lane, {stretch.count}, {size}, {1}};
      });
  const auto alike = [](const Piece& a, const Piece& b) {
    return a.shape == b.shape && a.strides == b.strides && a.lane_strides == b.lane_strides;
  };
  for (int axes = 2; axes < kMostPieceAxes && pieces.size() > 1; ++axes) {
    const size_t before = pieces.size();
    pieces = stacked(std::span<const Piece>(pieces), size, alike, std::identity());
    if (pieces.size() == before) break;
  }
  return pieces;
}

View as_lanes(const View& bytes, DType type) {
  View lanes{bytes.data, type};
  for (int axis = 0; axis + 1 < bytes.shape.size(); ++axis) {
    lanes.shape.push_back(bytes.shape[axis]);
    lanes.strides.push_back(bytes.strides[axis] / static_cast<int64_t>(size_of(type)));
  }
  return lanes;
}

View as_bytes(const View& lanes) {
  const auto size = static_cast<int64_t>(size_of(lanes.type));
  View bytes{lanes.data, DType::kU8, lanes.shape, lanes.strides};
  for (int64_t& stride : bytes.strides) stride *= size;
  bytes.shape.push_back(size);
  bytes.strides.push_back(1);
  return bytes;
}

}  // namespace flowverify::interp
