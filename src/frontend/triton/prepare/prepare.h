#pragma once

// Brings every stage of a kernel to one plain form, so that the lowering has few cases.

#include <string>
#include <vector>

#include "frontend/triton/read/mlir.h"

namespace flowverify::triton {

// The operations that `prepare` makes.
//
// The body of an inlined function that has several blocks. It has one region, whose entry block takes no
// arguments, and its results are the operands of the `tt.return` that control reaches.
inline constexpr std::string_view kInlinedBody = "flowverify.body";
// A loop of volatile loads of a tensor, until no lane (or, if the attribute `equal` is 1, every lane) has the
// bits of a scalar. Its operands are that scalar, and then those of the `tt.load`. Its result is the last
// load's. Lanes that are masked off do not count. The scalar is an integer as wide as a lane, and the
// attributes are the load's, so `operandSegmentSizes` leaves the scalar out.
inline constexpr std::string_view kPoll = "flowverify.poll";

struct Kernel {
  std::vector<mlir::Type> types;  // by value
  std::vector<mlir::Place> places;
  // The arguments of its first block are the kernel's. No `tt.call` is left, and no operation without an
  // effect whose results are unused. No value that a loop carries is unused, or stays the same in every
  // iteration. Every block can be reached, and only a loop branches to an earlier one. The regions,
  // terminators and types of `scf` and `cf` operations fit each other, and each value is defined before its
  // uses. No type has a `long_shape`. Other operations have not been checked.
  mlir::Region body;
  std::vector<bool> is_used;  // by value
};

// Throws InputError, which names `file`, if the module has no one public function or is malformed.
Kernel prepare(mlir::Module module, const std::string& file);

}  // namespace flowverify::triton
