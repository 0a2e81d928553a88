#include "ir/ops/indexed_parts.h"

#include <algorithm>
#include <utility>

#include "base/sorted.h"

namespace flowverify::ir {
namespace {

// A set of cells in a grid that is laid over a tensor. On each axis the grid has either the tensor's size, or
// one cell that spans the whole axis. A cell is kept as its position in row-major order.
class CellSet {
 public:
  CellSet(const Dims& shape, const Dims& grid) : shape_(shape), grid_(grid), strides_(dense_strides(grid)) {}

  void add_position(int64_t position) {
    if (position >= 0 && position < grid_.product()) cells_.push_back(position);
  }

  void add(const Dims& cell) {
    int64_t position = 0;
    for (int axis = 0; axis < grid_.size(); ++axis) {
      if (cell[axis] < 0 || cell[axis] >= grid_[axis]) return;
      position += cell[axis] * strides_[axis];
    }
    cells_.push_back(position);
  }

  std::vector<Part> parts() && {
    if (cells_.empty() || shape_.product() == 0) return {};
    sort_without_repeats(cells_);
    cover(cells_, 0, {Dims::filled(shape_.size(), 0), shape_});
    return std::move(parts_);
  }

 private:
  using Cells = std::span<const int64_t>;

  // The leading cells that have the same index on `axis` as the first.
  Cells first_slice(Cells cells, int axis) const {
    const int64_t end = (cells.front() / strides_[axis] + 1) * strides_[axis];
    return {cells.begin(), std::ranges::lower_bound(cells, end)};
  }

  // `cells` agree on the axes before `axis`, where `part` is already set. Neighbouring slices along `axis`
  // that hold the same pattern of cells are covered together.
  void cover(Cells cells, int axis, Part part) {
    if (axis == grid_.size()) return parts_.push_back(part);
    if (grid_[axis] == 1) return cover(cells, axis + 1, part);
    while (!cells.empty()) {
      const Cells pattern = first_slice(cells, axis);
      int64_t count = 0;
      const auto repeats = [&](int64_t first, int64_t later) {
        return later == first + count * strides_[axis];
      };
      do {
        cells = cells.subspan(pattern.size());
        ++count;
      } while (!cells.empty() && std::ranges::equal(pattern, first_slice(cells, axis), repeats));
      part.offset[axis] = pattern.front() / strides_[axis] % grid_[axis];
      part.shape[axis] = count;
      cover(pattern, axis + 1, part);
    }
  }

  Dims shape_;
  Dims grid_;
  Dims strides_;
  std::vector<int64_t> cells_;
  std::vector<Part> parts_;
};

int64_t index_at(const View& indices, const Dims& position) {
  return load_int(element_at(indices, position), indices.type);
}

}  // namespace

std::vector<Part> slices_named(const Dims& shape, int first_axis, std::span<const View> indices) {
  Dims positions;
  for (const View& each : indices) positions = *broadcast_shape(positions, each.shape);
  Dims grid = Dims::filled(shape.size(), 1);
  std::vector<View> broadcast;
  for (int i = 0; i < std::ssize(indices); ++i) {
    grid[first_axis + i] = shape[first_axis + i];
    broadcast.push_back(broadcast_to(indices[i], positions));
  }

  CellSet named(shape, grid);
  Dims cell = Dims::filled(shape.size(), 0);
  for (int64_t flat = 0; flat < positions.product(); ++flat) {
    const Dims position = unravel(flat, positions);
    for (int i = 0; i < std::ssize(indices); ++i) cell[first_axis + i] = index_at(broadcast[i], position);
    named.add(cell);
  }
  return std::move(named).parts();
}

std::vector<Part> positions_named(const Dims& shape, const View& indices) {
  CellSet named(shape, shape);
  for (int64_t flat = 0; flat < indices.count(); ++flat)
    named.add_position(index_at(indices, unravel(flat, indices.shape)));
  return std::move(named).parts();
}

std::vector<Part> lane_elements_named(const Dims& shape, int axis, const View& indices) {
  Dims grid = shape;
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis && indices.shape[other] == 1) grid[other] = 1;
  }

  CellSet named(shape, grid);
  for (int64_t flat = 0; flat < indices.count(); ++flat) {
    Dims cell = unravel(flat, indices.shape);
    const int64_t index = index_at(indices, cell);
    for (int other = 0; other < shape.size(); ++other) {
      if (grid[other] == 1) cell[other] = 0;
    }
    cell[axis] = index;
    named.add(cell);
  }
  return std::move(named).parts();
}

}  // namespace flowverify::ir
