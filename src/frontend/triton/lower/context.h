#pragma once

// The state of lowering one launch of a kernel, and the tables of rules that lower its operations.

#include <array>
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

  // These throw InputError if the operation has no such operand or result, or the operand has no value yet.
  const Value& operand(const mlir::Operation& operation, size_t position) const;
  const mlir::Type& result_type(const mlir::Operation& operation, size_t position = 0) const;
  void define(const mlir::Operation& operation, Value result, size_t position = 0);

  // Lowers the kernel's body, for one program. What cannot be modelled is added to Program::unsupported.
  void lower_kernel(std::vector<Value> arguments);

 private:
  std::vector<std::optional<Value>> values_;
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
