#include "frontend/pypto/lower/window_layout.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {
namespace {

constexpr int64_t kWordsPerCounter = 8;
constexpr int64_t kWordsPerClear = 128;  // a clear of counters stores only whole blocks of this many
constexpr int64_t kMostScatteredCounters = 4096;

ExprId by_constant(Algebra& algebra, ir::ExprKind kind, ExprId a, int64_t b) {
  return algebra.exprs().binary(kind, a, algebra.constant(b));
}

void check_fit(const Slice& operand, const Tiling& tiling) {
  const auto is_size = [](int64_t size) { return size > 0 && size <= limits::kTensorBytes; };
  if (tiling.view.size() + 1 != operand.box.offset.size() || tiling.tile.size() != tiling.view.size() ||
      !std::ranges::all_of(tiling.view, is_size) || !std::ranges::all_of(tiling.tile, is_size)) {
    misfit("its view or tile does not fit its window");
  }
}

// The counter with that number from the window's start.
ir::Region counter_numbered(Algebra& algebra, const Storage& window, ExprId number) {
  const ExprId one = algebra.constant(1);
  const int64_t length = window.window->counters;
  return {window.buffer,
          {{by_constant(algebra, ir::ExprKind::kDiv, number, length), one},
           {by_constant(algebra, ir::ExprKind::kRem, number, length), one}}};
}

}  // namespace

// A row has a counter for each tile of each view, and both count with the first dimension fastest.
std::vector<ir::Region> counters_by_view(Algebra& algebra, const Slice& operand, const Tiling& tiling) {
  using enum ir::ExprKind;
  const auto& [view, tile, is_one_tile] = tiling;
  const Storage& window = *operand.storage;
  check_fit(operand, tiling);

  const ExprId one = algebra.constant(1);
  ExprId view_index = algebra.constant(0);
  ExprId tile_index = view_index;
  ExprId views = one;
  ExprId tiles = one;
  for (size_t i = 0; i < view.size(); ++i) {
    const ExprId offset = operand.box.offset[i + 1];
    const int64_t tiles_here = (view[i] + tile[i] - 1) / tile[i];
    view_index = algebra.add(view_index, algebra.mul(by_constant(algebra, kDiv, offset, view[i]), views));
    if (tiles_here > 1) {
      const ExprId within = by_constant(algebra, kDiv, by_constant(algebra, kRem, offset, view[i]), tile[i]);
      tile_index = algebra.add(tile_index, algebra.mul(within, tiles));
    }
    views = algebra.mul(views, by_constant(algebra, kDiv, window.shape[i + 1], view[i]));
    tiles = algebra.mul(tiles, algebra.constant(tiles_here));
  }
  ExprId first = algebra.mul(view_index, tiles);
  if (is_one_tile) first = algebra.add(first, tile_index);
  const ExprId count = is_one_tile ? one : tiles;
  const ExprId row = operand.box.offset[0];
  const ExprId row_length = algebra.mul(views, tiles);
  const int64_t bound_length = window.window->counters;
  if (algebra.value_of(row_length) == bound_length) return {{window.buffer, {{row, one}, {first, count}}}};

  // Each operation takes a row to be as long as its own tiling makes it, while the window was bound for the
  // finest tiling of any signal. So this operation's rows lie across those of the window.
  const int64_t scattered = algebra.value_of(count).value_or(kMostScatteredCounters + 1);
  if (scattered > kMostScatteredCounters)
    throw UnsupportedForm(
        "it has too many tiles, and tiles its window otherwise than the finest signal does");
  std::vector<ir::Region> counters;
  for (int64_t i = 0; i < scattered; ++i) {
    const ExprId number = algebra.add(algebra.add(algebra.mul(row, row_length), first), algebra.constant(i));
    counters.push_back(counter_numbered(algebra, window, number));
  }
  return counters;
}

// A view's tiles start at its offset, and each takes the counter of the window's tile in which it starts.
WindowTiles counters_by_window_tile(Algebra& algebra, const Slice& operand, const Tiling& tiling) {
  const auto& [view, tile, is_one_tile] = tiling;
  const Storage& window = *operand.storage;
  check_fit(operand, tiling);

  Extents numbers = {operand.box.offset[0]};
  for (size_t i = 0; i < view.size(); ++i) {
    const ExprId rounded_up = algebra.add(window.shape[i + 1], algebra.constant(tile[i] - 1));
    const ExprId in_window = by_constant(algebra, ir::ExprKind::kDiv, rounded_up, tile[i]);
    const ExprId first = by_constant(algebra, ir::ExprKind::kDiv, operand.box.offset[i + 1], tile[i]);
    const int64_t in_view = is_one_tile ? 1 : (view[i] + tile[i] - 1) / tile[i];
    if (in_view > kMostScatteredCounters / std::ssize(numbers))
      throw UnsupportedForm(fmt::format("it has more than {} tiles", kMostScatteredCounters));
    for (const ExprId outer : std::exchange(numbers, {})) {
      const ExprId start = algebra.add(algebra.mul(outer, in_window), first);
      for (int64_t k = 0; k < in_view; ++k) numbers.push_back(algebra.add(start, algebra.constant(k)));
    }
  }
  WindowTiles tiles{.last = numbers.back()};
  for (const ExprId number : numbers) tiles.counters.push_back(counter_numbered(algebra, window, number));
  return tiles;
}

// The device clears from the window's start. It may store only one word for each counter, which takes up
// eight.
std::vector<ir::Region> cleared_counters(Algebra& algebra, const Storage& window, const Release& release) {
  const int64_t length = window.window->counters;
  const ExprId count = algebra.mul(window.shape[0], algebra.constant(length));
  const auto words = algebra.value_of(
      algebra.mul(count, algebra.constant(release.clears_one_word_per_counter ? 1 : kWordsPerCounter)));
  if (!words) misfit("its signal window is too large");
  const int64_t cleared = *words / kWordsPerClear * kWordsPerClear / kWordsPerCounter;
  std::vector<ir::Region> regions;
  const auto add = [&](int64_t first_row, int64_t rows, int64_t columns) {
    if (rows == 0 || columns == 0) return;
    regions.push_back({window.buffer,
                       {{algebra.constant(first_row), algebra.constant(rows)},
                        {algebra.constant(0), algebra.constant(columns)}}});
  };
  add(0, cleared / length, length);
  add(cleared / length, 1, cleared % length);
  return regions;
}

ExprId flat_offset(Algebra& algebra, const Slice& view) {
  ExprId offset = algebra.constant(0);
  for (size_t i = 0; i < view.box.offset.size(); ++i)
    offset = algebra.add(algebra.mul(offset, view.storage->shape[i]), view.box.offset[i]);
  return offset;
}

// The last box is the rest of the first element's row, the one before it the later rows of its matrix, and so
// on. Trailing axes on which the view starts at 0 need no box of their own.
std::vector<ir::Region> elements_from(Algebra& algebra, const Slice& view) {
  const Extents& shape = view.storage->shape;
  const Extents& start = view.box.offset;
  const ExprId zero = algebra.constant(0);
  const ExprId one = algebra.constant(1);
  size_t boxes = start.size();
  while (boxes > 1 && start[boxes - 1] == zero) --boxes;

  std::vector<ir::Region> regions(boxes, {.buffer = view.storage->buffer});
  for (size_t box = 0; box < boxes; ++box) {
    std::vector<ir::Axis>& axes = regions[box].axes;
    for (size_t i = 0; i < box; ++i) axes.push_back({start[i], one});
    const ExprId first = box + 1 == boxes ? start[box] : algebra.add(start[box], one);
    axes.push_back({first, algebra.sub(shape[box], first)});
    for (size_t i = box + 1; i < shape.size(); ++i) axes.push_back({zero, shape[i]});
  }
  return regions;
}

}  // namespace flowverify::pypto
