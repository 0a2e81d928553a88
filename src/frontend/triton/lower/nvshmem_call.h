#pragma once

// What the rules for NVSHMEM's functions share.

#include <string_view>
#include <vector>

#include "frontend/triton/lower/context.h"
#include "frontend/triton/lower/machine.h"

namespace flowverify::triton {

struct NvshmemCall {
  Emitter& emit;
  const Machine& machine;
  std::string_view symbol;
  std::vector<ir::ExprId> operands;
  // How many threads, warps or blocks of the program each make the call. Nothing in Triton keeps a call with
  // scalar operands to one of them.
  int64_t callers = 1;
  ir::Threads threads = ir::kEveryThread;  // that come to it

  // The address on that PE of this rank's symmetric address. It reports a PE that does not exist.
  ir::ExprId on_pe(ir::ExprId address, ir::ExprId pe) const;
};

// Each takes the call's operands as NVSHMEM orders them. A team must be the world.
void lower_nvshmem_quiet(const NvshmemCall& call);
void lower_nvshmem_sync(const NvshmemCall& call);
void lower_nvshmem_barrier(const NvshmemCall& call);
void lower_nvshmem_alltoall(const NvshmemCall& call);
void lower_nvshmem_broadcast(const NvshmemCall& call);
// `fold` names an elementwise operation of the IR.
void lower_nvshmem_reduce(const NvshmemCall& call, DType type, std::string_view fold);

}  // namespace flowverify::triton
