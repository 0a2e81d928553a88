#include "frontend/pypto/chip/check.h"

#include <utility>

#include "frontend/pypto/chip/rules.h"

namespace flowverify::pypto::chip {
namespace {

void check_unscheduled_leaf(const Leaf& leaf, const Progress& progress, const frontend::OrderJudge& judge,
                            Faults& faults) {
  check_makers_and_readers_agree(leaf, faults);
  check_in_place(leaf, faults);
  check_nothing_live_is_overwritten(leaf, faults);
  check_shared_buffers(leaf, judge, faults);
  check_one_memory_for_each_buffer(leaf, faults);
  if (progress.has_run("AddAlloc")) check_buffers_are_allocated(leaf, faults);
}

// False if the flags leave open the order in which the steps run.
bool check_synchronisation(const Leaf& leaf, const Chip& chip, const frontend::OrderJudge& judge,
                           Faults& faults) {
  const size_t before = faults.count();
  const StepOrder order = StepOrder::of_pipes(leaf, chip, judge);
  if (check_nothing_hangs(leaf, order, faults)) {
    check_hazards(leaf, order, faults);
    check_flags_are_used_in_turn(leaf, faults);
  }
  return faults.count() == before;
}

void check_scheduled_leaf(const Leaf& leaf, const Progress& progress, const Chip& chip,
                          const frontend::OrderJudge& judge, Faults& faults) {
  check_addresses(leaf, chip, faults);
  check_ports_are_not_in_the_stack(leaf, faults);
  check_makers_and_readers_agree(leaf, faults);
  check_in_place(leaf, faults);
  check_issue_order(leaf, faults);
  if (progress.has_run("RemoveAlloc")) check_no_allocation_is_left(leaf, faults);
  if (progress.has_run("MixSubgraphSplit") && chip.has_cross_core_flags)
    check_one_core_for_each_part(leaf, faults);

  // The steps of several parts are listed in an order that only sound flags make true.
  const bool is_ordered = !progress.has_run("InsertSync") || check_synchronisation(leaf, chip, judge, faults);
  if (!is_ordered && leaf.parts.size() > 1) return;
  check_nothing_live_is_overwritten(leaf, faults);
  check_last_uses(leaf, chip, faults);
}

void check_leaves(const Bodies& bodies, const Progress& progress, const Chip& chip,
                  const frontend::OrderJudge& judge, Faults& faults) {
  const bool scheduled = progress.has_run("OoOSchedule");
  for (const auto& [name, functions] : bodies) {
    for (const Leaf& leaf : leaves_in(functions, chip, scheduled)) {
      if (scheduled) {
        check_scheduled_leaf(leaf, progress, chip, judge, faults);
      } else {
        check_unscheduled_leaf(leaf, progress, judge, faults);
      }
    }
  }
}

}  // namespace

std::vector<Finding> check_stage(const Bodies& bodies, const Progress& progress,
                                 const std::optional<Chip>& chip, const frontend::OrderJudge& judge) {
  Faults faults;
  // Earlier stages have slices of windows that a pass may yet remove.
  if (progress.has_run("GenerateMoveOp")) check_windows(bodies, faults);
  const bool has_buffers = progress.has_run("SrcDstBufferMerge");
  if (progress.has_run("ReplaceTensor") && !has_buffers) {
    for (const auto& [name, functions] : bodies) {
      for (const Function& function : functions) check_accumulators(function, faults);
    }
  }
  if (has_buffers && chip) check_leaves(bodies, progress, *chip, judge, faults);
  if (progress.has_run("GlobalMemoryReuse")) check_workspace(bodies, judge, faults);

  std::vector<Finding> findings = std::move(faults).take();
  if (has_buffers && !chip)
    findings.push_back(
        {FindingKind::kUnsupported, "the memories and pipes of the chip that the manifest names"});
  return findings;
}

}  // namespace flowverify::pypto::chip
