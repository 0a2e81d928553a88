#pragma once

// From the addresses of a tensor's lanes to the pieces of memory that they name.

#include <cstdint>
#include <span>
#include <vector>

#include "interp/written_elements.h"
#include "tensor/view.h"

namespace flowverify::interp {

// An ir::Pointers with its expressions and regions evaluated.
struct Lanes {
  int64_t base = 0;
  int64_t size = 1;  // of each lane, in bytes
  Dims shape;
  Dims strides;
  View offsets;  // this and the mask have the lanes' shape, or else no data
  View mask;
};

// Lanes that are neighbours in row-major order and in memory.
struct Stretch {
  int64_t address = 0;
  int64_t lane = 0;
  int64_t count = 0;
};

// The lanes that are not masked off, in their order.
std::vector<Stretch> stretches_of(const Lanes& lanes);

// Lanes whose addresses are affine in some indices. Its axes are in the order of memory, outermost first.
struct Piece {
  int64_t address = 0;
  int64_t lane = 0;
  Dims shape;
  Dims strides;       // in bytes
  Dims lane_strides;  // in lanes

  int64_t last_address() const;  // of its last lane
  // Its part of a dense tensor of all the lanes.
  View of_lanes(const View& lanes) const;
  // Its bytes in an allocation that starts at `start`. They have one more axis, for the bytes of a lane.
  Elements bytes(int64_t start, int64_t size) const;
};

// Gathers the stretches into few pieces: a tile of a matrix is one, masked or transposed or not. No two lanes
// of one piece have the same address.
std::vector<Piece> pieces_of(std::span<const Stretch> stretches, int64_t size);

// The same bytes as lanes of that type. `bytes` has a last axis for the bytes of one.
View as_lanes(const View& bytes, DType type);
// The reverse.
View as_bytes(const View& lanes);

}  // namespace flowverify::interp
