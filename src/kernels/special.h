#pragma once

// Elementwise functions that are too rare, or too simple, to have a vector loop for each kind of CPU.
// Operands are broadcast and typed as in elementwise.h.

#include <cstdint>

#include "tensor/view.h"

namespace flowverify::kernels {

// a * b + c, rounded once: to f64 if an operand has that type, and else to f32.
void fused_multiply_add(const View& a, const View& b, const View& c, const View& out);

enum class Special : uint8_t { kCbrt, kGamma, kLogGamma };

// These are the C library's, in f64.
void special(Special function, const View& in, const View& out);

// The upper half of a product that is twice as wide as its factors. All three have one integer type.
void multiply_high(const View& a, const View& b, const View& out);

enum class BitCount : uint8_t { kOnes, kLeadingZeros, kTrailingZeros };

// Counts among as many bits as the input's integer type has.
void count_bits(BitCount what, const View& in, const View& out);

// (offsets << shift) as i64, plus `mark` where an offset differs from `exact`. That may be null.
void byte_offsets(const View& offsets, const View* exact, int shift, int64_t mark, const View& out);

}  // namespace flowverify::kernels
