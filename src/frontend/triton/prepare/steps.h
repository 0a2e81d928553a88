#pragma once

// The steps of `prepare`, in the order in which it takes them.

#include <string>

#include "frontend/triton/prepare/operations.h"

namespace flowverify::triton::preparing {

// Throws an InputError that names the file of IR, the operation and its line of Python.
[[noreturn]] void refuse_operation(const std::string& file, const mlir::Module& module,
                                   const Operation& operation, std::string_view cause);

// Drops the blocks that control cannot reach, and orders the rest so that only loops branch backwards.
// Refuses control flow whose regions, terminators or types do not fit, and values that are used where they
// may not be defined. The later steps rely on all this.
void check_structure(mlir::Module& module, const std::string& file);

// The one public function, with every call inlined.
Kernel inline_calls(const mlir::Module& module, const std::string& file);

// Makes the users of no-ops, and of values that a loop carries unchanged, use the original value. Returns
// whether it found any.
bool forward_values(Kernel& kernel);
// Removes the operations, carried values and results that no effect depends on, and sets Kernel::is_used.
void remove_dead_code(Kernel& kernel);

// Rewrites the operations that need the axes of a tensor with a `long_shape`, and then clears those shapes.
// One that cannot be rewritten gets a name that says so. Returns whether there was any such tensor.
bool flatten_long_shapes(Kernel& kernel);

// The rest are for loops whose only effect, barriers aside, is one atomic. Each needs a kernel without dead
// code, and returns whether it changed anything.
//
// Turns `v = A; while test(v): v = A` into a loop that does A and then tests it.
bool merge_first_looks(Kernel& kernel);
// Turns `while test(v): v = A` into such a loop, under `if test(v)` unless that is known to hold.
bool rotate_spins(Kernel& kernel);
// Moves ahead of such a loop what is the same in each iteration.
bool hoist_from_spins(Kernel& kernel);
// Turns such a loop into a kPoll if it means exactly that.
bool make_polls(Kernel& kernel);

}  // namespace flowverify::triton::preparing
