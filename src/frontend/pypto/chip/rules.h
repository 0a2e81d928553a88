#pragma once

// The rules that PyPTO's late passes must keep, one function for each sort. docs/on-chip.md explains them,
// and check.cpp says from which pass on each applies.

#include "frontend/order_judge.h"
#include "frontend/pypto/chip/faults.h"
#include "frontend/pypto/chip/leaf.h"
#include "frontend/pypto/chip/step_order.h"

namespace flowverify::pypto::chip {

// addresses.cpp: each tile lies inside its memory, and where the instruction that makes it has put it.
void check_addresses(const Leaf& leaf, const Chip& chip, Faults& faults);
void check_ports_are_not_in_the_stack(const Leaf& leaf, Faults& faults);
void check_makers_and_readers_agree(const Leaf& leaf, Faults& faults);
void check_one_core_for_each_part(const Leaf& leaf, Faults& faults);

// in_place.cpp: an output lies on an input where it must, and only where it may.
void check_in_place(const Leaf& leaf, Faults& faults);
void check_accumulators(const Function& function, Faults& faults);

// buffers.cpp: before there are addresses, tensors share a buffer only if no schedule has both live at once.
void check_shared_buffers(const Leaf& leaf, const frontend::OrderJudge& judge, Faults& faults);
void check_one_memory_for_each_buffer(const Leaf& leaf, Faults& faults);
void check_buffers_are_allocated(const Leaf& leaf, Faults& faults);
void check_no_allocation_is_left(const Leaf& leaf, Faults& faults);

// lifetimes.cpp: in the order of issue, each instruction reads what its makers wrote.
void check_issue_order(const Leaf& leaf, Faults& faults);
void check_nothing_live_is_overwritten(const Leaf& leaf, Faults& faults);
void check_last_uses(const Leaf& leaf, const Chip& chip, Faults& faults);

// flags.cpp: every wait ends, and each set is consumed before the next. The first is false if a wait hangs.
bool check_nothing_hangs(const Leaf& leaf, const StepOrder& order, Faults& faults);
void check_flags_are_used_in_turn(const Leaf& leaf, Faults& faults);

// hazards.cpp: the flags and barriers force the order of issue wherever it matters.
void check_hazards(const Leaf& leaf, const StepOrder& order, Faults& faults);

// windows.cpp: a SHMEM operation is given the window itself, and not a copy of it.
void check_windows(const Bodies& bodies, Faults& faults);

// workspace.cpp: a root's tensors share workspace only if they are never live at once.
void check_workspace(const Bodies& bodies, const frontend::OrderJudge& judge, Faults& faults);

}  // namespace flowverify::pypto::chip
