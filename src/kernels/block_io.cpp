#include "kernels/block_io.h"

namespace flowverify::kernels {

const std::byte* BlockReader::convert(Cursor plane, const Block& block) {
  const Cursor from = block.in(plane);
  if (from == held_ && block.rows == held_rows_ && block.length == held_length_) return buffer_.data;
  held_ = from;
  held_rows_ = block.rows;
  held_length_ = block.length;
  const auto size = static_cast<int64_t>(size_of(caster_.to()));
  if (block.is_contiguous(plane, size_of(caster_.from()))) {
    caster_.run(from.data, buffer_.data, block.count());
  } else if (from.step == 0 && block.rows == 1) {
    const bool converts = caster_.from() != caster_.to();
    if (converts) caster_.run(from.data, buffer_.data, 1);
    simd::primitives().repeat(converts ? buffer_.data : from.data, buffer_.data, block.length, size);
  } else {
    caster_.run(from, block.dense(buffer_.data, size), block.rows, block.length);
  }
  return buffer_.data;
}

void BlockWriter::store(Cursor plane, const Block& block) {
  const auto size = static_cast<int64_t>(size_of(caster_.to()));
  if (!block.is_contiguous(plane, size)) {
    return caster_.run(block.dense(buffer_.data, size_of(caster_.from())), block.in(plane), block.rows,
                       block.length);
  }
  caster_.run(buffer_.data, plane.at(block.row, block.column), block.count());
}

}  // namespace flowverify::kernels
