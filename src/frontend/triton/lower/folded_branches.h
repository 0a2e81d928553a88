#pragma once

// A launch's numbers are constants, so lowering decides many of a kernel's branches. Coverage must still know
// of them, and of the lines on the side that was left out.

#include <vector>

#include "frontend/triton/lower/context.h"

namespace flowverify::triton {

// The blocks that only one side of a branch leads to.
using SideBlocks = std::vector<const mlir::Block*>;

SideBlocks blocks_of(const mlir::Region& region);
SideBlocks blocks_only_after(const mlir::Region& region, int32_t block, int32_t other);

// Adds the branch at the current place to Program::folded, if its condition is a constant.
void note_if_folded(Context& context, const Value& condition, const SideBlocks& then,
                    const SideBlocks& otherwise);

}  // namespace flowverify::triton
