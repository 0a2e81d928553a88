// In `v = A; while test(v): v = A`, the first A is a first look. The interpreter would take it for a read
// that may give any value, and run a schedule for each. Moved into the loop, it is the spin's one atomic.

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "frontend/triton/prepare/loops.h"
#include "frontend/triton/prepare/steps.h"

namespace flowverify::triton::preparing {
namespace {

class FirstLookMerge {
 public:
  FirstLookMerge(const SpinSite& site, const std::vector<int32_t>& use_counts)
      : site_(site),
        use_counts_(use_counts),
        before_(block_of(site.loop, 0)),
        after_(block_of(site.loop, 1)),
        again_(after_.operations[site.atomic.position]) {}

  std::vector<Operation> run() {
    if (!find_first_look() || !sort_body() || !is_used_only_by_loop() || !is_repeated()) return {};
    merge();
    std::vector<Operation> merged;
    merged.push_back(take(site_.loop));
    return merged;
  }

 private:
  Effect effect(const Operation& operation) const { return effect_of(operation, site_.kernel); }

  // A read between the first look and the loop would lose the order that the atomic gives it.
  bool find_first_look() {
    size_t position = site_.earlier.size();
    for (; position > 0; --position) {
      const Effect found = effect(site_.earlier[position - 1]);
      if (found == Effect::kAtomic) break;
      if (found != Effect::kNone && found != Effect::kOrder) return false;
    }
    if (position == 0) return false;
    from_first_ = site_.earlier.subspan(position - 1);
    // Only a read that nothing separates from the first look is sure to give what the loop would read again.
    for (--position; position > 0 && effect(site_.earlier[position - 1]) <= Effect::kRead; --position)
      steady_reads_.insert(&site_.earlier[position - 1]);
    return true;
  }

  bool sort_body() {
    for (Operation& operation : body_of(after_)) {
      const bool is_late = &operation > &again_;
      const Effect found = effect(operation);
      if (found == Effect::kOrder) (is_late ? late_barriers_ : early_barriers_).push_back(&operation);
      if (found != Effect::kRead) continue;
      if (is_late) return false;
      steady_reads_.insert(&operation);
    }
    return true;
  }

  // Finds what must move with the first look. Nothing else may see what it read, which the loop overwrites.
  bool is_used_only_by_loop() {
    std::unordered_map<ValueId, int32_t> uses_left;
    const auto count_use = [&](ValueId value) {
      const auto found = uses_left.find(value);
      if (found != uses_left.end()) --found->second;
      return found != uses_left.end();
    };
    for (Operation& operation : from_first_) {
      bool depends = &operation == &from_first_[0];
      for_each_use(operation, [&](ValueId value) { depends |= count_use(value); });
      if (effect(operation) == Effect::kOrder) {
        first_barriers_.push_back(&operation);
      } else if (!depends) {
        continue;
      }
      moving_.push_back(&operation);
      for (const ValueId result : operation.results) uses_left[result] = use_counts_[result];
    }
    for (const ValueId operand : site_.loop.operands) count_use(operand);
    return std::ranges::all_of(uses_left, [](const auto& entry) { return entry.second == 0; });
  }

  // Whether the body ends as the first look does, with the same barriers, and gives the test the same values.
  // The first look may also have no barrier at all.
  bool is_repeated() {
    Likeness likeness(site_.kernel, site_.definitions, [&](const Operation& a, const Operation& b) {
      return (&a == &from_first_[0] && &b == &again_) ||
             (steady_reads_.contains(&a) && steady_reads_.contains(&b));
    });
    const auto same_barrier = [&](const Operation* a, const Operation* b) {
      return likeness.same_operation(*a, *b);
    };
    return likeness.same_operation(from_first_[0], again_) &&
           (first_barriers_.empty() || std::ranges::equal(first_barriers_, late_barriers_, same_barrier)) &&
           std::ranges::equal(site_.loop.operands, after_.operations.back().operands,
                              [&](ValueId a, ValueId b) { return likeness.same_value(a, b); });
  }

  void merge() {
    from_first_[0].place = again_.place;
    std::vector<Operation> testing;
    testing.reserve(moving_.size());
    for (Operation* operation : moving_) testing.push_back(take(*operation));
    append_copies(testing, site_.loop.operands, before_.arguments);
    std::ranges::move(before_.operations, std::back_inserter(testing));
    before_ = {.operations = std::move(testing)};
    site_.loop.operands.clear();

    // A barrier that the first look lacks must not order what follows a first look that succeeds, so it runs
    // only on the way round.
    std::vector<Operation> retrying;
    if (first_barriers_.empty())
      early_barriers_.insert(early_barriers_.begin(), late_barriers_.begin(), late_barriers_.end());
    retrying.reserve(early_barriers_.size() + 1);
    for (Operation* barrier : early_barriers_) retrying.push_back(take(*barrier));
    retrying.push_back({.name = "scf.yield", .place = after_.operations.back().place});
    after_.operations = std::move(retrying);
  }

  const SpinSite& site_;
  const std::vector<int32_t>& use_counts_;
  Block& before_;
  Block& after_;
  const Operation& again_;           // the loop's atomic
  std::span<Operation> from_first_;  // the first look, and all between it and the loop
  std::unordered_set<const Operation*> steady_reads_;
  std::vector<Operation*> moving_;
  std::vector<Operation*> first_barriers_;  // between the first look and the loop
  std::vector<Operation*> early_barriers_;  // in the body, ahead of its atomic
  std::vector<Operation*> late_barriers_;   // in the body, after it
};

}  // namespace

bool merge_first_looks(Kernel& kernel) {
  // A merge only removes uses, so these counts never become too low.
  std::vector<int32_t> use_counts(kernel.types.size());
  for_each_operation(kernel.body, [&](const Operation& operation) {
    for (const ValueId operand : operation.operands) ++use_counts[operand];
  });
  return rewrite_spins(kernel, [&](const SpinSite& site) {
    return site.atomic.region == 1 ? FirstLookMerge(site, use_counts).run() : std::vector<Operation>();
  });
}

}  // namespace flowverify::triton::preparing
