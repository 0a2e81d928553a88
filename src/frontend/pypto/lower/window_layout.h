#pragma once

// Which elements of a window the device's signals, waits and clears reach. The address arithmetic is that of
// PyPTO's tileop_shmem.h and shmem_wait_until.h, also where it is not what the kernel's author would expect.

#include <cstdint>
#include <vector>

#include "frontend/pypto/lower/memory.h"
#include "frontend/pypto/read/release.h"

namespace flowverify::pypto {

// How a signal or a wait cuts up its signal window.
struct Tiling {
  std::vector<int64_t> view;
  std::vector<int64_t> tile;
  bool is_one_tile = false;  // else the operation has not been tiled yet, and stands for all its view's tiles
};

inline constexpr int64_t kBytesPerCounter = 32;

// The counters of a signal or a wait whose operand is that part of a signal window, where each view has
// counters of its own.
std::vector<ir::Region> counters_by_view(Algebra& algebra, const Slice& operand, const Tiling& tiling);

struct WindowTiles {
  std::vector<ir::Region> counters;
  ExprId last = ir::kNone;  // the number of the last of them, from the window's start
};

// The same where each tile of the whole window has a counter.
WindowTiles counters_by_window_tile(Algebra& algebra, const Slice& operand, const Tiling& tiling);

// The counters that a clear of this signal window zeroes. There may be none.
std::vector<ir::Region> cleared_counters(Algebra& algebra, const Storage& window, const Release& release);

// The number of a view's first element in its window, in row-major order.
ExprId flat_offset(Algebra& algebra, const Slice& view);

// All of a window from a view's first element on, in row-major order.
std::vector<ir::Region> elements_from(Algebra& algebra, const Slice& view);

}  // namespace flowverify::pypto
