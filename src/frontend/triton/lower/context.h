#pragma once

// The state of lowering one launch of a kernel, and the tables of rules that lower its operations.

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/triton/lower/emitter.h"
#include "frontend/triton/prepare/prepare.h"

namespace flowverify::triton {

class Machine;  // what all the launches of one rank share; see machine.h

struct Launch {
  std::array<int64_t, 3> grid{1, 1, 1};
  std::array<ir::ExprId, 3> program_id{};
  int32_t threads = 1;  // of each program
  int32_t threads_in_warp = 32;
  int32_t caller = ir::kNone;  // the host's line that launched it, in Program::callers
  Machine* machine = nullptr;
};

class Context {
 public:
  Context(Emitter& emit, const Kernel& kernel, const Launch& launch);

  Emitter& emit;
  const Kernel& kernel;
  const Launch& launch;
  // The threads that are running, in rising order, inside a branch on their index. It is nothing if all are.
  std::optional<std::vector<int32_t>> active_threads;
  // Where each of those runs as an agent of its own, that agent's thread. See own_threads.h.
  std::optional<ir::ExprId> own_thread;
  // The region of a reduction, a scan or a map is written for scalars, and is applied to whole tensors of
  // this shape. It is nothing outside such a region.
  std::optional<Dims> region_lanes;
  // Offsets that have been turned into bytes by statements that control has passed on every way here. The key
  // says which offsets, and the size of their elements.
  std::map<std::vector<int64_t>, Value> byte_offsets;

  // These throw InputError if the operation has no such operand or result, or the operand has no value yet.
  const Value& operand(const mlir::Operation& operation, size_t position) const;
  const mlir::Type& result_type(const mlir::Operation& operation, size_t position = 0) const;
  void define(const mlir::Operation& operation, Value result, size_t position = 0);

  // Lowers the kernel's body, for one program. What cannot be modelled is added to Program::unsupported.
  void lower_kernel(std::vector<Value> arguments);

  // Lowers a region into the current block. Gives the operands of the `terminator` that control reaches.
  std::vector<Value> lower_region(const mlir::Region& region, std::vector<Value> arguments,
                                  std::string_view terminator);
  std::vector<Value> operands(const mlir::Operation& operation) const;
  ir::Location location_of(mlir::PlaceId place);
  const Value* value_in_scope(mlir::ValueId id) const;  // or null

  // Runs `body` for `thread`, which is one of `threads`, with `own` in place of those values in scope. What
  // it defines is forgotten at its end.
  void as_one_thread(std::vector<int32_t> threads, ir::ExprId thread, std::map<mlir::ValueId, Value> own,
                     const std::function<void()>& body);

 private:
  class Scope;
  struct Walk;

  void bind(mlir::ValueId id, Value value);
  void move_to(const mlir::Operation& operation);
  void lower_operation(const mlir::Operation& operation);
  std::vector<Value> lower_block(Walk& walk, int32_t position, std::vector<Value> arguments);
  std::vector<Value> follow_branch(Walk& walk, const mlir::Operation& branch);

  std::vector<std::optional<Value>> values_;
  std::vector<mlir::ValueId> bound_;                    // the values that are in scope, oldest first
  std::vector<std::optional<ir::Location>> locations_;  // by place
  int depth_ = 0;                                       // of the blocks that are being lowered
  int64_t blocks_ = 0;                                  // that have been lowered
};

struct Rule {
  std::string_view name;  // of an operation
  void (*lower)(Context& context, const mlir::Operation& operation) = nullptr;
};

// Null if the operation is not modelled.
const Rule* rule_for(std::string_view name);

// The operations that reach global memory, other threads or other ranks.
std::span<const Rule> memory_rules();
// Lowers a `tt.extern_elementwise` if it calls NVSHMEM, and returns whether it does.
bool lower_nvshmem_call(Context& context, const mlir::Operation& operation);

}  // namespace flowverify::triton
