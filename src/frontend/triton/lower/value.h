#pragma once

// What an SSA value of a kernel has become in the IR.

#include <memory>
#include <optional>
#include <vector>

#include "frontend/triton/read/mlir.h"
#include "ir/program.h"

namespace flowverify::triton {

// The integers from `low` to `high`, with both ends.
struct Bounds {
  int64_t low = 0;
  int64_t high = 0;
};

// The lanes of a value that are all the same need no tensor, so a splat or a broadcast costs nothing.
//
// - A number has `scalar`, `literal` or `tensor`. An integer's `scalar` is sign-extended. A bool is 0 or 1.
// - A pointer has `scalar`, which is an address, and may have a `tensor` of i64 bytes to add to it.
// - A descriptor or a block pointer has `parts`.
struct Value {
  mlir::Type type;
  ir::ExprId scalar = ir::kNone;
  std::optional<double> literal;  // of a float
  // All of a local buffer, which a frame may give another shape. Its `extents` can be broadcast to the
  // value's shape, by NumPy's rule. Nothing may write it again.
  std::optional<ir::Region> tensor;
  Dims extents;

  // What is known of an integer's lanes before the run, if that is more than its type says.
  std::optional<Bounds> bounds;

  // For an integer that may have wrapped round: the i64 value that it would have had otherwise.
  std::shared_ptr<const Value> unwrapped;

  // A value that comes from a thread's index has the type of a scalar, and yet differs by thread. It is held
  // as a tensor with a lane for each thread. `of_threads` has those lanes if they are known before the run.
  bool differs_by_thread = false;
  std::vector<int64_t> of_threads;

  // A descriptor's address, its size along each dimension, its stride in elements along each, and then 1 if
  // it is padded with NaN and 0 if with zeros. A block pointer has the same address, sizes and strides,
  // and then the index along each dimension at which its block starts.
  std::vector<ir::ExprId> parts;
};

// How many `parts` a value of this type has.
inline size_t part_count(const mlir::Type& type) {
  const auto dimensions = static_cast<size_t>(type.shape.size());
  if (type.kind == mlir::Type::Kind::kDescriptor) return 2 * dimensions + 2;
  return type.kind == mlir::Type::Kind::kBlockPointer ? 3 * dimensions + 1 : 0;
}

}  // namespace flowverify::triton
