// The interpreter proves a spin only if control comes back to its atomic through scalar arithmetic and
// branches. These steps clear the way.

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "frontend/triton/prepare/loops.h"
#include "frontend/triton/prepare/steps.h"

namespace flowverify::triton::preparing {
namespace {

Block block_that_yields(std::vector<ValueId> values, mlir::PlaceId place) {
  return {.operations = {{.name = "scf.yield", .operands = std::move(values), .place = place}}};
}

// Appends a copy of the "before" region as the loop first runs it. Returns the operands of its scf.condition.
std::vector<ValueId> append_first_test(const SpinSite& site, std::vector<Operation>& into) {
  const Block& before = block_of(site.loop, 0);
  Renaming renaming;
  for (size_t i = 0; i < before.arguments.size(); ++i) renaming[before.arguments[i]] = site.loop.operands[i];
  for (const Operation& operation : before.operations)
    into.push_back(clone(operation, site.kernel, renaming));
  std::vector<ValueId> tested = std::move(into.back().operands);
  into.pop_back();
  for (const Operation& operation : into) site.definitions.add(operation);
  return tested;
}

std::vector<Operation> rotated_spin(const SpinSite& site) {
  if (site.atomic.region != 1) return {};
  std::vector<Operation> result;
  const std::vector<ValueId> tested = append_first_test(site, result);
  const std::vector<ValueId> entering(tested.begin() + 1, tested.end());

  Operation loop = take(site.loop);
  const mlir::PlaceId place = loop.place;
  Block test = std::move(block_of(loop, 0));
  Block body = std::move(block_of(loop, 1));
  const std::vector<ValueId> next = std::move(body.operations.back().operands);
  body.operations.pop_back();
  append_copies(body.operations, next, test.arguments);
  std::ranges::move(test.operations, std::back_inserter(body.operations));
  const std::vector<ValueId> passed = add_values_like(site.kernel, entering);
  loop.operands = entering;
  block_of(loop, 0) = std::move(body);
  block_of(loop, 1) = block_that_yields(passed, place);
  block_of(loop, 1).arguments = passed;

  if (site.definitions.constant(tested[0]).value_or(0) != 0) {
    result.push_back(std::move(loop));
    return result;
  }
  Operation guard{.name = "scf.if", .operands = {tested[0]}, .results = loop.results, .place = place};
  loop.results = add_values_like(site.kernel, entering);
  guard.regions = {{block_that_yields(loop.results, place)}, {block_that_yields(entering, place)}};
  std::vector<Operation>& guarded = block_of(guard, 0).operations;
  guarded.insert(guarded.begin(), std::move(loop));
  result.push_back(std::move(guard));
  return result;
}

// Which operations of the "before" region give the same in each iteration. A read after the atomic does not,
// since the atomic may be what makes it safe.
std::vector<bool> invariants_of_spin(const SpinSite& site) {
  Block& before = block_of(site.loop, 0);
  std::unordered_set<ValueId> varying(before.arguments.begin(), before.arguments.end());
  std::vector<bool> is_invariant;
  for (const Operation& operation : body_of(before)) {
    const Effect effect = effect_of(operation, site.kernel);
    bool stays =
        effect != Effect::kNone && (effect != Effect::kRead || is_invariant.size() > site.atomic.position);
    for_each_use(operation, [&](ValueId value) { stays = stays || varying.contains(value); });
    if (stays) varying.insert(operation.results.begin(), operation.results.end());
    is_invariant.push_back(!stays);
  }
  return is_invariant;
}

// The "before" region always runs, so nothing that is hoisted from it runs where it did not.
std::vector<Operation> hoisted_spin(const SpinSite& site) {
  if (site.atomic.region != 0) return {};
  std::vector<bool> moves = invariants_of_spin(site);
  if (std::ranges::count(moves, true) == 0) return {};
  std::vector<Operation>& before = block_of(site.loop, 0).operations;
  std::vector<Operation>& after = block_of(site.loop, 1).operations;

  // A read keeps the barriers that lie ahead of it. They move too, and are repeated on the way round.
  size_t last_read = 0;
  for (size_t position = 0; position < site.atomic.position; ++position) {
    if (effect_of(before[position], site.kernel) != Effect::kRead) continue;
    if (!moves[position]) return {};  // a loop that reads a new address each time is no spin
    last_read = position;
  }
  for (size_t position = 0; position < last_read; ++position) {
    if (effect_of(before[position], site.kernel) != Effect::kOrder) continue;
    moves[position] = true;
    Renaming renaming;
    after.insert(after.end() - 1, clone(before[position], site.kernel, renaming));
  }

  std::vector<Operation> result;
  std::vector<Operation> staying;
  moves.push_back(false);  // the scf.condition
  for (size_t position = 0; position < before.size(); ++position)
    (moves[position] ? result : staying).push_back(std::move(before[position]));
  before = std::move(staying);
  result.push_back(take(site.loop));
  return result;
}

}  // namespace

bool rotate_spins(Kernel& kernel) { return rewrite_spins(kernel, rotated_spin); }
bool hoist_from_spins(Kernel& kernel) { return rewrite_spins(kernel, hoisted_spin); }

}  // namespace flowverify::triton::preparing
