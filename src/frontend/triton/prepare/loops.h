#pragma once

// What the steps that rewrite spins share.

#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "frontend/triton/prepare/operations.h"

namespace flowverify::triton::preparing {

// Where each value comes from, and which are constants.
class Definitions {
 public:
  explicit Definitions(const Kernel& kernel) : kernel_(kernel) {}

  // The operation must stay where it is for as long as anybody asks about its results.
  void add(const Operation& operation);
  // It is null for the argument of a block.
  const Operation* of(ValueId value) const {
    return value < std::ssize(entries_) ? entries_[value].operation : nullptr;
  }
  // The bits of each of its elements, sign-extended, if they are all known to be the same.
  std::optional<int64_t> constant(ValueId value) const {
    return value < std::ssize(entries_) ? entries_[value].constant : std::nullopt;
  }

 private:
  struct Entry {
    const Operation* operation = nullptr;
    std::optional<int64_t> constant;
  };
  const Kernel& kernel_;
  std::vector<Entry> entries_;  // by value
};

// Tells whether two values are computed alike. When in doubt, it says that they are not.
class Likeness {
 public:
  // Two operations that have an effect give the same only if `may_pair` says so of them.
  using MayPair = std::function<bool(const Operation&, const Operation&)>;
  Likeness(const Kernel& kernel, const Definitions& definitions, MayPair may_pair = nullptr)
      : kernel_(kernel), definitions_(definitions), may_pair_(std::move(may_pair)) {}

  bool same_value(ValueId a, ValueId b);
  // Whether they have the same name, attributes, types and operands, whatever their effects.
  bool same_operation(const Operation& a, const Operation& b);

 private:
  bool same_regions(const Operation& a, const Operation& b);

  const Kernel& kernel_;
  const Definitions& definitions_;
  MayPair may_pair_;
  std::set<std::pair<ValueId, ValueId>> known_;
  int steps_left_ = 2000;  // this also bounds the depth of the recursion
};

// The one atomic of an `scf.while` that has no other effect but barriers and reads. What it reads
// must be used, or the loop is not waiting for it.
struct SpinAtomic {
  size_t region = 0;  // 0 is "before" and 1 is "after"
  size_t position = 0;
};
std::optional<SpinAtomic> spin_atomic_of(const Operation& loop, const Kernel& kernel);

struct SpinSite {
  Kernel& kernel;
  Definitions& definitions;
  Operation& loop;
  SpinAtomic atomic;
  std::span<Operation> earlier;  // the operations ahead of the loop in its block
};

// Leaves an operation with no name behind, which `rewrite_spins` removes.
inline Operation take(Operation& operation) { return std::exchange(operation, {}); }

// Gives what takes the place of the loop, and defines its results. It gives nothing to leave the loop alone.
using SpinRewrite = std::function<std::vector<Operation>(const SpinSite&)>;
// Offers every loop that has a SpinAtomic to `rewrite`, and returns whether any was replaced.
bool rewrite_spins(Kernel& kernel, const SpinRewrite& rewrite);

}  // namespace flowverify::triton::preparing
