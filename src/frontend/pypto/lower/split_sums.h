#pragma once

// An integer product that is split along K adds each part to global memory, which must hold zeros first. Each
// part takes those zeros as its third operand, and only a late pass makes them the tensor that the parts are
// added to. In the stages before that pass, these two functions make the connection.

#include "frontend/pypto/lower/lowering.h"

namespace flowverify::pypto {

// Call it after any operation. If that made a part of a split sum, its result remembers the zeros.
void note_split_sum(Lowering& op);

// Call it before an operation adds its input to `target`. The first part of a split sum to get there writes
// the zeros, and every part comes after that write.
void start_split_sum(Lowering& op, const Slice& target);

}  // namespace flowverify::pypto
