#pragma once

// Kernels that move elements and compute nothing. Inputs and outputs have one type unless said otherwise, and
// do not overlap.

#include <cstdint>
#include <span>

#include "tensor/view.h"

namespace flowverify::kernels {

// In row-major order, to a view with as many elements.
void reshape(const View& in, const View& out);

// The same bits in row-major order, with the 4-bit types packed, as elements of the output's type.
void bitcast(const View& in, const View& out);

void concatenate(std::span<const View> parts, int axis, const View& out);

// Takes an element from each part in turn.
void interleave(std::span<const View> parts, int axis, const View& out);

// `in` goes to the low corner of `out`, and `value` is broadcast to the rest.
void pad(const View& in, const View& value, const View& out);

// Repeats each element `times` times along `axis`, as far as `out` reaches.
void repeat(const View& in, int axis, int64_t times, const View& out);

// Where the elements of a sliding window lie along an axis.
struct Sliding {
  int64_t first = 0;     // the first element of the first window, which may lie outside the input
  int64_t step = 1;      // from one window to the next
  int64_t dilation = 1;  // from one element of a window to the next
};

// In place of `axis`, `out` has one axis that counts the windows and one that runs through a window. Elements
// that lie outside `in` are the scalar `value`, or zero if that is null.
void unfold(const View& in, int axis, const Sliding& sliding, const View* value, const View& out);

// Keeps the elements of the last two axes whose column minus row is at least (upper) or at most `diagonal`,
// and zeroes the others.
void triangle(const View& in, int64_t diagonal, bool upper, const View& out);

enum class BitOrder : uint8_t { kBig, kLittle };

// Between truth values of any type and u8 that hold eight of them, along the last axis. Packing fills the
// last byte with zeros; unpacking goes as far as `out` reaches.
void pack_bits(const View& in, BitOrder order, const View& out);
void unpack_bits(const View& in, BitOrder order, const View& out);

}  // namespace flowverify::kernels
