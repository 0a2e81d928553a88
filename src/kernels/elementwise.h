#pragma once

// Inputs are broadcast to the output's shape by NumPy's rule, and each operand may have any type. The output
// may be the very same view as an input, but must not otherwise overlap one.
//
// The work is done in a type that holds all the operands, then cast once to the output's: f64 if any is f64,
// else f32 if any is a float, else an integer type. So give a scalar as a view of no dimensions, in f32 for
// the narrow floats. Integers wrap. A truth value is 0 or 1, in any output type.
//
// Results do not depend on strides or on the CPU, but for the sign and payload of a NaN, and for functions
// marked "libm" (in f64, all the transcendental ones), which are as repeatable as the C library is.

#include <cstdint>

#include "tensor/view.h"

namespace flowverify::kernels {

enum class Unary : uint8_t {
  kNeg,
  kAbs,
  kSign,
  kRelu,
  kFloor,
  kCeil,
  kTrunc,
  kRint,   // ties to even, as NumPy's round
  kRound,  // ties away from zero
  kIsNan,
  kIsInf,
  kIsFinite,
  kSignBit,
  kLogicalNot,
  kBitNot,  // floats are truncated to integers first
  // Integers go through f64 from here on.
  kReciprocal,
  kSqrt,
  kRsqrt,
  kExp,
  kLog,
  kSigmoid,
  kTanh,
  // libm from here on.
  kExp2,
  kExpm1,
  kLog2,
  kLog10,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kErf,
  kErfc,
};

// An integer divided by zero gives 0, and so does its remainder.
enum class Binary : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,        // toward zero, if all three operands are integers
  kFloorDiv,   // Python's //
  kRemainder,  // Python's %: it has the divisor's sign
  kFmod,       // C's: it has the dividend's sign
  kPow,        // libm; an integer to a negative power is truncated
  kMax,        // NaN if either is; +0 is above -0
  kMin,
  kFmax,  // NaN only if both are
  kFmin,
  kCopySign,
  kPrelu,  // a if it is positive, else a * b
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
  // Floats are truncated to integers first.
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,   // a count that is negative or too large shifts every bit out
  kShiftRight,  // the same; a signed type keeps its sign
  kGcd,
  // Integers go through f64.
  kAtan2,    // libm
  kHypot,    // libm
  kExpDiff,  // exp(a - b)
};

void unary(Unary function, const View& in, const View& out);
void binary(Binary function, const View& a, const View& b, const View& out);

// `condition` is true where it is not zero.
void where(const View& condition, const View& if_true, const View& if_false, const View& out);

// target += source
void add_into(const View& source, const View& target);

// Every element becomes what store_double or store_int makes of the value.
void fill(const View& out, double value);
void fill_int(const View& out, int64_t value);

}  // namespace flowverify::kernels
