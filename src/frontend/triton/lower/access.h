#pragma once

// What the rules for loads, stores, atomics and inline assembly have in common.

#include <optional>
#include <span>

#include "frontend/triton/lower/context.h"

namespace flowverify::triton {

// The most lanes whose atomics are taken for signals. Those of a larger tensor accumulate data.
inline constexpr int64_t kMostSignalLanes = 128;

// The type in which memory holds a value: an address is an i64.
DType stored_type(const mlir::Type& type);
DType signed_type_of_size(size_t bytes);
DType unsigned_type_of_size(size_t bytes);

// The shape of an operation on these values. It has a lane for each thread if one differs by thread.
Dims lane_shape(const Context& context, std::span<const Value> values);

// `mask` may be null.
ir::Pointers pointers_to(Emitter& emit, const Value& pointer, const Value* mask, const Dims& shape);

// The same bits in another type of the same size.
ir::Operand reinterpreted(Emitter& emit, const ir::Operand& operand, DType type);
DType type_of(const Emitter& emit, const ir::Operand& operand);

// The value of a result of this type, from a tensor of `shape` that has its bits.
Value result_from(Context& context, const mlir::Type& type, const ir::Operand& lanes, const Dims& shape);

// The bits of each lane of a value, as a signed integer, by the lane's row-major position.
class LaneReader {
 public:
  LaneReader(Emitter& emit, const Value& value, const Dims& shape);
  ir::ExprId at(Emitter& emit, ir::ExprId lane) const;

 private:
  ir::ExprId uniform_ = ir::kNone;
  ir::BufferId lanes_ = ir::kNone;
};

// Collects an integer for each lane. A lane that is never given one is 0.
class LaneWriter {
 public:
  LaneWriter(Emitter& emit, const mlir::Type& type, const Dims& shape);
  void set(Emitter& emit, ir::ExprId lane, ir::ExprId bits) const;
  Value finish(Context& context) const;

 private:
  mlir::Type type_;
  Dims shape_;
  ir::ScalarId only_lane_ = ir::kNone;
  ir::Region lanes_;
};

// Inside a branch on a thread's index, only those lanes run whose threads do. This throws Unmodelled unless
// that is all the lanes of the shape.
void require_all_lanes(const Context& context, const Dims& shape);

// Those that come to the operation which is being lowered.
ir::Threads running_threads(const Context& context);
// Those that store the lanes of this shape. The first has a scalar, and not all have a part of a small
// tensor.
ir::Threads storing_threads(const Context& context, const Dims& shape);
// A memory fence in each running thread.
void fence_running_threads(Context& context, bool system);

// Whether the operation's results decide when a `while` ends.
bool steers_a_loop(const Context& context, const mlir::Operation& operation);

// The rules themselves.
void lower_load(Context& context, const mlir::Operation& operation);
void lower_poll(Context& context, const mlir::Operation& operation);
void lower_store(Context& context, const mlir::Operation& operation);
void lower_block_pointer_load(Context& context, const mlir::Operation& operation);
void lower_block_pointer_store(Context& context, const mlir::Operation& operation);
void lower_descriptor_load(Context& context, const mlir::Operation& operation);
void lower_descriptor_store(Context& context, const mlir::Operation& operation);
void lower_descriptor_reduce(Context& context, const mlir::Operation& operation);
void lower_descriptor_gather(Context& context, const mlir::Operation& operation);
void lower_descriptor_scatter(Context& context, const mlir::Operation& operation);
void lower_atomic_update(Context& context, const mlir::Operation& operation);
void lower_atomic_swap(Context& context, const mlir::Operation& operation);
void lower_atomic_load(Context& context, const mlir::Operation& operation);
void lower_atomic_store(Context& context, const mlir::Operation& operation);
void lower_atomic_poll(Context& context, const mlir::Operation& operation);
void lower_inline_assembly(Context& context, const mlir::Operation& operation);
void meet_threads(Context& context);

}  // namespace flowverify::triton
