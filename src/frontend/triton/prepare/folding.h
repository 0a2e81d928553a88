#pragma once

// Works out what simple operations give, from what is known of their operands.

#include <optional>
#include <span>

#include "frontend/triton/prepare/operations.h"

namespace flowverify::triton::preparing {

// Bounds on the bits of an element, read as a signed integer. So true is -1.
struct Interval {
  int64_t low = 0;
  int64_t high = 0;
  static Interval of(int64_t value) { return {value, value}; }
  bool is_exact() const { return low == high; }
  bool operator==(const Interval&) const = default;
};

int width_of(DType type);                    // in bits, which is 1 for a bool
int64_t wrapped(uint64_t bits, DType type);  // the low bits, sign-extended
// The bits of the value of type `to` that is nearest to the one that `bits` have as a `from`.
int64_t converted(int64_t bits, DType from, DType to);

// Whether it has one operand and one result, with the same elements in the same row-major order.
bool only_changes_shape(const Operation& operation, const Kernel& kernel);

// An element of the one result, from the elements of the operands that it comes from. It is nothing if the
// operation is not known here, or the bounds are too wide to tell.
std::optional<Interval> fold(const Operation& operation, const Kernel& kernel,
                             std::span<const Interval> operands);

// An element of the result of a `tt.reduce` of integers, if at least one of the elements that it combines
// lies in `some` and all the others are `rest`.
std::optional<Interval> fold_reduction(const Operation& operation, const Kernel& kernel, Interval some,
                                       int64_t rest);

}  // namespace flowverify::triton::preparing
