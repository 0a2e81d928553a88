#pragma once

// MLIR's integer arithmetic, on the lanes of values. The operands of one call have one type, which may be
// bool only where that is said. Each result gets its bounds, since those spare most offsets both the check
// for a wrap and the work of an ideal value.

#include "frontend/triton/lower/lanes.h"

namespace flowverify::triton::integers {

using Binary = Value (*)(Emitter&, const Value&, const Value&);

// These wrap round, and keep `unwrapped` where they may.
Value add(Emitter& emit, const Value& a, const Value& b);
Value subtract(Emitter& emit, const Value& a, const Value& b);
Value multiply(Emitter& emit, const Value& a, const Value& b);
Value shift_left(Emitter& emit, const Value& a, const Value& count);

// As for `shift_left`, a count that is negative or too large shifts every bit out.
Value shift_right(Emitter& emit, const Value& a, const Value& count);
Value shift_right_unsigned(Emitter& emit, const Value& a, const Value& count);

// They round toward zero. A scalar that is divided by zero is a finding where it is used, and such a lane of
// a tensor is never-written data.
Value divide(Emitter& emit, const Value& a, const Value& b);
Value remainder(Emitter& emit, const Value& a, const Value& b);
Value divide_unsigned(Emitter& emit, const Value& a, const Value& b);
Value remainder_unsigned(Emitter& emit, const Value& a, const Value& b);

Value minimum(Emitter& emit, const Value& a, const Value& b);
Value maximum(Emitter& emit, const Value& a, const Value& b);
Value minimum_unsigned(Emitter& emit, const Value& a, const Value& b);
Value maximum_unsigned(Emitter& emit, const Value& a, const Value& b);
Value multiply_high_unsigned(Emitter& emit, const Value& a, const Value& b);

// These also take bools.
Value bit_and(Emitter& emit, const Value& a, const Value& b);
Value bit_or(Emitter& emit, const Value& a, const Value& b);
Value bit_xor(Emitter& emit, const Value& a, const Value& b);
Value equal(Emitter& emit, const Value& a, const Value& b);
Value not_equal(Emitter& emit, const Value& a, const Value& b);

Value less(Emitter& emit, const Value& a, const Value& b);
Value less_equal(Emitter& emit, const Value& a, const Value& b);
Value less_unsigned(Emitter& emit, const Value& a, const Value& b);
Value less_equal_unsigned(Emitter& emit, const Value& a, const Value& b);

Value logical_not(Emitter& emit, const Value& truth);

// To any other integer type or bool, and from any. They truncate to a narrower type. A true bool is -1 with a
// sign, and 1 without.
Value resize(Emitter& emit, const Value& value, DType type);
Value resize_unsigned(Emitter& emit, const Value& value, DType type);

}  // namespace flowverify::triton::integers
