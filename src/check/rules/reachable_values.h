#pragma once

// Bounds the values that a read of a counter can get, if the counter goes through the run's epochs in turn.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "check/order/orders.h"

namespace flowverify::check {

// How much of the adds of one sign in an epoch has landed when a read is made, at least and at most.
struct Landed {
  int64_t least = 0;
  int64_t most = 0;
};

// An epoch within which a read can be made.
struct ReachableEpoch {
  int32_t epoch = 0;
  Landed raised;
  Landed lowered;  // as positive numbers
  int64_t lowest = 0;
  int64_t highest = 0;
  // The tested adds that may or may not have landed: how many there are of each size.
  std::map<int64_t, int64_t> open;
};

class ReachableValues {
 public:
  ReachableValues(Orders& orders, const Counter& counter);

  // Ways to save tests of order. Each only widens the bounds.
  struct Savings {
    int ignored_sign = 0;   // adds of this sign are not tested
    bool gives_up = false;  // order that is slow to prove is taken to be missing
  };

  // `read` need not be a use of this counter, but its `version` must be one of this counter's. The first
  // `known` changes are known to be behind it.
  std::vector<ReachableEpoch> of(const Use& read, int32_t known, Savings savings);

 private:
  // The changes of one epoch that have one sign, or its sets. They are cut into batches, of which each lands
  // wholly after the one before, so that a test of one change can settle many.
  struct Side {
    std::vector<const Use*> changes;
    std::vector<int64_t> sums{0};  // of the sizes of the first so many
    std::vector<int32_t> batches;  // for each change, the position at which its batch begins
  };
  struct Bounds {
    Landed landed;
    std::map<int64_t, int64_t> open;
    bool has_earlier = false;  // some change lands before the read on every schedule
    bool has_later = false;    // some change lands after it on every schedule
  };

  void cut_into_batches(Side& side);
  Bounds bounds_of(const Side& side, const Use& read, int32_t known, bool is_tested, bool gives_up);
  bool is_earlier(const Use& change, const Use& read, std::optional<int64_t> steps);

  Orders& orders_;
  const Counter& counter_;
  std::vector<std::array<Side, 2>> sides_;  // by epoch: the sets or the positive adds, then the negative adds
};

}  // namespace flowverify::check
