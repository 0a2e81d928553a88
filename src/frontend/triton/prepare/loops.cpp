#include "frontend/triton/prepare/loops.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "frontend/triton/prepare/folding.h"

namespace flowverify::triton::preparing {
namespace {

// Hints such as `tt.divisibility` change no value, and the text of numbers may hold a layout.
bool same_attributes(const Operation& a, const Operation& b) {
  const auto is_within = [](const Operation& one, const Operation& other) {
    return std::ranges::all_of(one.attributes, [&](const auto& entry) {
      if (entry.first.starts_with("tt.")) return true;
      const mlir::Attribute* like = other.attribute(entry.first);
      return like != nullptr && like->numbers == entry.second.numbers &&
             (!like->numbers.empty() || like->text == entry.second.text);
    });
  };
  return is_within(a, b) && is_within(b, a);
}

bool rewrite_spins_in(Region& region, Kernel& kernel, Definitions& definitions, const SpinRewrite& rewrite) {
  bool has_changed = false;
  for (Block& block : region) {
    // The block keeps its length until the walk has left it, since `definitions` points into it.
    std::map<size_t, std::vector<Operation>> replacements;
    for (size_t position = 0; position < block.operations.size(); ++position) {
      Operation& operation = block.operations[position];
      for (Region& inner : operation.regions)
        has_changed |= rewrite_spins_in(inner, kernel, definitions, rewrite);
      definitions.add(operation);
      const std::optional<SpinAtomic> atomic = spin_atomic_of(operation, kernel);
      if (!atomic) continue;
      std::vector<Operation> replacement =
          rewrite({kernel, definitions, operation, *atomic, std::span(block.operations).first(position)});
      if (replacement.empty()) continue;
      operation = {};
      replacements.emplace(position, std::move(replacement));
    }
    if (replacements.empty()) continue;

    has_changed = true;
    std::vector<Operation> old = std::exchange(block.operations, {});
    for (size_t position = 0; position < old.size(); ++position) {
      if (const auto found = replacements.find(position); found != replacements.end())
        std::ranges::move(found->second, std::back_inserter(block.operations));
      if (!old[position].name.empty()) block.operations.push_back(std::move(old[position]));
    }
    for (const Operation& operation : block.operations) {
      definitions.add(operation);
      for (const Region& inner : operation.regions)
        for_each_operation(inner, [&](const Operation& each) { definitions.add(each); });
    }
  }
  return has_changed;
}

}  // namespace

void Definitions::add(const Operation& operation) {
  entries_.resize(kernel_.types.size());
  for (const ValueId result : operation.results) entries_[result] = {.operation = &operation};
  std::vector<Interval> operands;
  for (const ValueId operand : operation.operands) {
    const std::optional<int64_t> known = constant(operand);
    if (!known) return;
    operands.push_back(Interval::of(*known));
  }
  const std::optional<Interval> result =
      operation.name == "tt.reduce" && operands.size() == 1
          ? fold_reduction(operation, kernel_, operands[0], operands[0].low)
          : fold(operation, kernel_, operands);
  if (result && result->is_exact()) entries_[operation.results[0]].constant = result->low;
}

bool Likeness::same_value(ValueId a, ValueId b) {
  if (a == b || known_.contains({a, b})) return true;
  if (--steps_left_ < 0 || kernel_.types[a] != kernel_.types[b]) return false;
  if (definitions_.constant(a) && definitions_.constant(b))
    return definitions_.constant(a) == definitions_.constant(b);
  const Operation* first = definitions_.of(a);
  const Operation* second = definitions_.of(b);
  if (first == nullptr || second == nullptr || first->name != second->name || first->name == "ub.poison")
    return false;
  if (std::ranges::find(first->results, a) - first->results.begin() !=
      std::ranges::find(second->results, b) - second->results.begin())
    return false;
  const bool are_pure =
      effect_of(*first, kernel_) == Effect::kNone && effect_of(*second, kernel_) == Effect::kNone;
  if (!are_pure && !(may_pair_ && may_pair_(*first, *second))) return false;
  if (!same_operation(*first, *second)) return false;
  known_.emplace(a, b);
  return true;
}

bool Likeness::same_operation(const Operation& a, const Operation& b) {
  const auto same_type = [&](ValueId x, ValueId y) { return kernel_.types[x] == kernel_.types[y]; };
  return a.name == b.name && same_attributes(a, b) && std::ranges::equal(a.results, b.results, same_type) &&
         std::ranges::equal(a.operands, b.operands, [&](ValueId x, ValueId y) { return same_value(x, y); }) &&
         same_regions(a, b);
}

// Regions of one block are alike if they give the same for the same arguments.
bool Likeness::same_regions(const Operation& a, const Operation& b) {
  return std::ranges::equal(a.regions, b.regions, [&](const Region& x, const Region& y) {
    if (x.size() != 1 || y.size() != 1 || x[0].arguments.size() != y[0].arguments.size()) return false;
    for (size_t i = 0; i < x[0].arguments.size(); ++i) known_.emplace(x[0].arguments[i], y[0].arguments[i]);
    return same_operation(x[0].operations.back(), y[0].operations.back());
  });
}

std::optional<SpinAtomic> spin_atomic_of(const Operation& loop, const Kernel& kernel) {
  if (loop.name != "scf.while") return std::nullopt;
  std::optional<SpinAtomic> atomic;
  for (size_t region = 0; region < 2; ++region) {
    const std::vector<Operation>& operations = block_of(loop, region).operations;
    for (size_t position = 0; position < operations.size(); ++position) {
      const Effect effect = effect_of(operations[position], kernel);
      if (effect == Effect::kOther || (effect == Effect::kAtomic && atomic)) return std::nullopt;
      if (effect != Effect::kAtomic) continue;
      const auto is_used = [&](ValueId result) { return kernel.is_used[result]; };
      if (std::ranges::none_of(operations[position].results, is_used)) return std::nullopt;
      atomic = SpinAtomic{region, position};
    }
  }
  return atomic;
}

bool rewrite_spins(Kernel& kernel, const SpinRewrite& rewrite) {
  Definitions definitions(kernel);
  return rewrite_spins_in(kernel.body, kernel, definitions, rewrite);
}

}  // namespace flowverify::triton::preparing
