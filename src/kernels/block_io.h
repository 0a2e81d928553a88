#pragma once

// Moves blocks between tensors and the vector loops.

#include "kernels/caster.h"

namespace flowverify::kernels {

// Presents the blocks of an input as contiguous elements of a working type.
class BlockReader {
 public:
  BlockReader(DType in, DType working) : caster_(in, working) {}

  // Valid until the next call.
  const std::byte* read(Cursor plane, const Block& block) {
    const auto size = static_cast<int64_t>(size_of(caster_.from()));
    const bool contiguous = block.is_contiguous(plane, size);
    const std::byte* first = plane.at(block.row, block.column);
    return contiguous && caster_.from() == caster_.to() ? first : convert(plane, block);
  }

 private:
  const std::byte* convert(Cursor plane, const Block& block);

  Caster caster_;
  // What the buffer was made from, which a broadcast asks for again.
  Cursor held_{};
  int64_t held_rows_ = 0;
  int64_t held_length_ = 0;
  BlockBuffer buffer_;
};

// Takes the blocks of an output as contiguous elements of a working type.
class BlockWriter {
 public:
  BlockWriter(DType working, DType out) : caster_(working, out) {}

  template <class Compute>
  void write(Cursor plane, const Block& block, const Compute& compute) {
    const bool as_stored =
        caster_.from() == caster_.to() && block.is_contiguous(plane, size_of(caster_.to()));
    if (as_stored) return compute(plane.at(block.row, block.column));
    compute(buffer_.data);
    store(plane, block);
  }

 private:
  void store(Cursor plane, const Block& block);

  Caster caster_;
  BlockBuffer buffer_;
};

}  // namespace flowverify::kernels
